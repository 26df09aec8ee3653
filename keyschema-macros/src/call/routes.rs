//! The command table as a connection needs it at run time, for `src/redis/route.rs`.

use keyschema_compiler::analysis::commands::{Command, KeyPosition, TimeUnit};
use proc_macro2::TokenStream;
use quote::quote;

/// The commands without keys that change nothing. The table marks only those that read keys.
const KEYLESS_READS: [&str; 8] = ["DBSIZE", "ECHO", "INFO", "KEYS", "PING", "RANDOMKEY", "SCAN", "TIME"];

pub fn expand() -> TokenStream {
    let mut commands: Vec<_> = Command::all().collect();
    commands.sort_by_key(|command| command.name);
    let routes = commands.into_iter().map(|command| {
        let (name, (reach, merge)) = (command.name, reach_and_merge(command));
        let is_read_only = command.is_read_only || KEYLESS_READS.contains(&name);
        let is_ordinary = !command.keys.is_empty() && !command.may_block() && !matches!(name, "WATCH" | "SSUBSCRIBE" | "SUNSUBSCRIBE");
        // The first eight bytes of the name as a big-endian number, which sorts as the names do.
        let start = name.bytes().chain([0; 8]).take(8).fold(0, |start, byte| start << 8 | u64::from(byte));
        let (first_key, timeout) = (first_key(command), timeout(command));
        quote!(Route { name: #name, start: #start, first_key: FirstKey::#first_key, is_read_only: #is_read_only, is_ordinary: #is_ordinary, timeout: Timeout::#timeout, reach: Reach::#reach, merge: Merge::#merge })
    });
    quote!(&[#(#routes),*])
}

fn first_key(command: &Command) -> TokenStream {
    match command.keys.first().map(|spec| spec.position) {
        None if command.is_container => quote!(BySubcommand),
        None => quote!(None),
        Some(KeyPosition::At(first) | KeyPosition::Rest { first, .. }) => quote!(At(#first)),
        Some(KeyPosition::Counted { count, .. }) => quote!(Counted(#count)),
        Some(KeyPosition::AfterKeyword) => quote!(AfterStreams),
    }
}

fn timeout(command: &Command) -> TokenStream {
    if command.time_at(1, None, false) == Some(TimeUnit::Fraction) {
        quote!(First)
    } else if command.time_at(1, None, true) == Some(TimeUnit::Fraction) {
        quote!(Last)
    } else if command.may_block() {
        quote!(AfterBlock)
    } else {
        quote!(None)
    }
}

/// Which nodes `command` is sent to, and how their replies are merged.
fn reach_and_merge(command: &Command) -> (TokenStream, TokenStream) {
    let (request, response) = match command.name {
        // A cluster routes this by its first key only, and the server gives no request policy for it.
        "JSON.MGET" => (Some("multi_shard"), None),
        // A health check must not fail just because one master is down.
        "PING" => (None, None),
        _ => (command.request_policy, command.response_policy),
    };
    let reach = match (request, command.keys.first().map(|spec| spec.position)) {
        (Some("multi_shard"), Some(KeyPosition::Rest { step, trailing, .. })) => {
            quote!(EachKey { step: #step, trailing: #trailing })
        }
        (Some("all_shards"), _) => quote!(AllMasters),
        (Some("all_nodes"), _) => quote!(AllNodes),
        _ => quote!(OneNode),
    };
    let merge = match response {
        None => quote!(Lists),
        Some("agg_sum") => quote!(Sum),
        Some("agg_logical_and") => quote!(And),
        Some("all_succeeded") => quote!(AllSucceed),
        Some("one_succeeded") => quote!(OneSucceeds),
        Some(_) => quote!(ByNode),
    };
    (reach, merge)
}
