//! The command table as a connection needs it at run time, for `src/redis/route.rs`.

use keyschema_compiler::analysis::commands::{Command, Place, TimeUnit};
use proc_macro2::TokenStream;
use quote::quote;

pub fn expand() -> TokenStream {
    let mut commands: Vec<_> = Command::all().collect();
    commands.sort_by_key(|command| command.name);
    let routes = commands.into_iter().map(|command| {
        let (Command { name, is_read_only, .. }, (reach, merge)) = (command, spread(command));
        let (first_key, timeout) = (first_key(command), timeout(command));
        quote!(Route { name: #name, first_key: FirstKey::#first_key, is_read_only: #is_read_only, timeout: Timeout::#timeout, reach: Reach::#reach, merge: Merge::#merge })
    });
    quote!(&[#(#routes),*])
}

fn first_key(command: &Command) -> TokenStream {
    match command.keys.first().map(|spec| spec.place) {
        None if command.is_container => quote!(BySubcommand),
        None => quote!(None),
        Some(Place::At(first) | Place::Rest { first, .. }) => quote!(At(#first)),
        Some(Place::Counted { count, .. }) => quote!(Counted(#count)),
        Some(Place::AfterKeyword) => quote!(AfterStreams),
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

/// Which nodes it is for, and how their replies become one.
fn spread(command: &Command) -> (TokenStream, TokenStream) {
    let (request, response) = match command.name {
        // A cluster looks only at the first key of these, and has no tips for them.
        "JSON.MGET" => (Some("multi_shard"), None),
        // A check of health must not fail for as long as any one master is down.
        "PING" => (None, None),
        _ => (command.request_policy, command.response_policy),
    };
    let reach = match (request, command.keys.first().map(|spec| spec.place)) {
        (Some("multi_shard"), Some(Place::Rest { step, trailing, .. })) => {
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
