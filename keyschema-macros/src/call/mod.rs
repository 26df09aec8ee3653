//! `command!`, `atomic!` and their variants: parse the input, find each command's keys by the command table,
//! check that all keys come from one value, and expand.

mod emit;
mod expiry;
mod items;
mod layout;
mod origin;
mod reader;
mod roles;
pub mod routes;
mod syntax;
pub mod tables;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{
    Error,
    parse::{ParseStream, Parser},
};

use self::{emit::Emitter, items::Item, origin::Sources};

/// Which macro is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Macro {
    pub builds: Builds,
    /// Whether the slots are compared at run time, as by `try_command!`.
    pub compares_slots: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builds {
    Command,
    Transaction,
    Optimistic,
}

/// `input` starts with the type that holds a command for the client, and the name of the macro: `Redis atomic
/// …`.
pub fn expand(keyschema: &TokenStream, input: TokenStream) -> TokenStream {
    let header = |input: ParseStream<'_>| {
        Ok((input.parse::<Ident>()?, input.parse::<Ident>()?, input.parse::<TokenStream>()?))
    };
    let (client, name, input) = match header.parse2(input) {
        Ok(parts) => parts,
        Err(error) => return error.into_compile_error(),
    };
    let name = name.to_string();
    let builds = match name.trim_start_matches("try_") {
        "command" => Builds::Command,
        "atomic" => Builds::Transaction,
        _ => Builds::Optimistic,
    };
    let (which, runtime) =
        (Macro { builds, compares_slots: name.starts_with("try_") }, quote!(#keyschema::__private));
    let (errors, items) = match items::list.parse2(input) {
        Ok(items) => match checked(which, &runtime, &client, &items) {
            Ok(code) => return code,
            Err(errors) => (errors, items),
        },
        Err(error) => (vec![error], Vec::new()),
    };
    let errors = errors.into_iter().map(Error::into_compile_error);
    // The arguments stay in the output, so that editors still complete them and they count as used.
    let (mentions, stand_in) =
        (emit::mention(&runtime, &items), emit::stand_in(which, &runtime, &quote!(#runtime::#client)));
    quote!({ #(#errors)* #mentions #stand_in })
}

fn checked(
    which: Macro,
    private: &TokenStream,
    client: &Ident,
    items: &[Item],
) -> Result<TokenStream, Vec<Error>> {
    match (which.builds, items) {
        (_, []) => return Err(vec![Error::new(Span::call_site(), "expected a command, as in `GET(key)`")]),
        (Builds::Command, [Item::Call(_)]) | (Builds::Transaction | Builds::Optimistic, _) => {}
        (Builds::Command, [Item::Call(_), extra, ..] | [extra, ..]) => {
            return Err(vec![extra.error("`command!` makes one command; use `atomic!` for a transaction, which can have `let`, `if` and `for`")]);
        }
    }
    let mut errors = Vec::new();
    let nodes = layout::nodes(items, which.builds, &mut errors);
    let sources = Sources::of(&nodes);
    match sources.origin(which, &nodes) {
        Ok(origin) if errors.is_empty() => {
            let dropped_ttls = &expiry::dropped(&nodes);
            let runtime = &Ident::new(emit::RUNTIME, Span::mixed_site());
            let words = &quote!(#runtime::#client);
            Ok(Emitter { private, runtime, words, origin, sources: &sources, dropped_ttls }
                .operation(which, &nodes))
        }
        origin => Err(errors.into_iter().chain(origin.err()).collect()),
    }
}

#[cfg(test)]
mod tests {
    use keyschema_compiler::analysis::commands::{Command, KeyPosition};

    use super::*;

    /// `tests/cluster/commands.rs` covers the commands whose keys are not at fixed positions.
    #[test]
    fn every_command_with_fixed_keys_is_built() {
        let is_fixed = |command: &&Command| {
            !command.keys.is_empty()
                && command.keys.iter().all(|spec| matches!(spec.position, KeyPosition::At(_)))
        };
        // The name of RESTORE-ASKING, which only servers send, is no identifier.
        let commands: Vec<_> =
            Command::all().filter(is_fixed).filter(|command| !command.name.contains('-')).collect();
        assert!(commands.len() > 180);
        for command in commands {
            let (name, subcommand) = command.name.split_once(' ').unwrap_or((command.name, ""));
            let argument =
                |position| match command.keys.iter().any(|spec| spec.position == KeyPosition::At(position)) {
                    true => "group.key()".to_owned(),
                    false => format!("{subcommand:?}"),
                };
            let arguments: Vec<_> = (1..command.arity.unsigned_abs()).map(argument).collect();
            let builds = |arguments: &[String]| {
                let items = items::list.parse_str(&format!("{name}({})", arguments.join(", "))).unwrap();
                let command = Macro { builds: Builds::Command, compares_slots: false };
                checked(command, &quote!(runtime), &Ident::new("Redis", Span::call_site()), &items).is_ok()
            };
            assert!(builds(&arguments) && !builds(&arguments[..arguments.len() - 1]), "{name}");
        }
    }
}
