//! `command!` and `atomic!`: read the calls, lay out their arguments by the command table, make
//! sure that all keys come from one place, and expand.

mod emit;
mod layout;
mod options;
mod origin;
mod syntax;
pub mod type_bounds;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Expr, Token, parse::Parser, punctuated::Punctuated};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Macro {
    Command,
    Atomic,
}

pub fn expand(which: Macro, keyschema: &TokenStream, input: TokenStream) -> TokenStream {
    let runtime = quote!(#keyschema::__private);
    let (errors, written) = match Punctuated::<Expr, Token![,]>::parse_terminated.parse2(input) {
        Ok(written) => match checked(which, &runtime, &written) {
            Ok(code) => return code,
            Err(errors) => (errors, written),
        },
        Err(error) => (vec![error], Punctuated::new()),
    };
    let errors = errors.into_iter().map(Error::into_compile_error);
    // The arguments stay in the output, so that editors still complete them and they count as used.
    let calls = written.iter().filter_map(|call| syntax::Call::read(call).ok());
    let arguments = calls.flat_map(|call| call.arguments).map(emit::mention);
    let stand_in = match which {
        Macro::Command => quote!(#runtime::Arguments::default().finish()),
        Macro::Atomic => quote!(#runtime::TransactionBuilder::default().finish()),
    };
    quote!({ #(#errors)* #(#arguments)* #stand_in })
}

fn checked(
    which: Macro,
    runtime: &TokenStream,
    written: &Punctuated<Expr, Token![,]>,
) -> Result<TokenStream, Vec<Error>> {
    match (which, written.get(1)) {
        _ if written.is_empty() => {
            return Err(vec![Error::new(Span::call_site(), "expected a command, as in `GET(key)`")]);
        }
        (Macro::Command, Some(second)) => {
            return Err(vec![Error::new_spanned(
                second,
                "`command!` makes one command; use `atomic!` for a transaction",
            )]);
        }
        _ => {}
    }
    let (mut layouts, mut errors) = (Vec::new(), Vec::new());
    for call in written {
        match syntax::Call::read(call).and_then(|call| layout::Layout::of(&call, which)) {
            Ok(layout) => layouts.push(layout),
            Err(error) => errors.push(error),
        }
    }
    match origin::Origin::of(&layouts) {
        Ok(origin) if errors.is_empty() => Ok(emit::Emitter { runtime, origin }.operation(which, &layouts)),
        origin => Err(errors.into_iter().chain(origin.err()).collect()),
    }
}

#[cfg(test)]
mod tests {
    use keyschema_compiler::commands::{Command, Place};

    use super::*;

    /// `tests/cluster/commands.rs` has those whose keys do not stand at fixed places.
    #[test]
    fn every_command_with_fixed_keys_is_built() {
        let is_fixed = |command: &&Command| {
            !command.keys.is_empty() && command.keys.iter().all(|spec| matches!(spec.place, Place::At(_)))
        };
        // The name of RESTORE-ASKING, which only servers send, is no identifier.
        let commands: Vec<_> =
            Command::all().filter(is_fixed).filter(|command| !command.name.contains('-')).collect();
        assert!(commands.len() > 180);
        for command in commands {
            let (name, subcommand) = command.name.split_once(' ').unwrap_or((command.name, ""));
            let argument = |position| match command.keys.iter().any(|spec| spec.place == Place::At(position))
            {
                true => "group.key()".to_owned(),
                false => format!("{subcommand:?}"),
            };
            let arguments: Vec<_> = (1..command.arity.unsigned_abs()).map(argument).collect();
            let builds = |arguments: &[String]| {
                let call = syn::parse_str::<Expr>(&format!("{name}({})", arguments.join(", "))).unwrap();
                checked(Macro::Atomic, &quote!(runtime), &[call].into_iter().collect()).is_ok()
            };
            assert!(builds(&arguments) && !builds(&arguments[..arguments.len() - 1]), "{name}");
        }
    }
}
