//! The code that checks a command against what its keys hold. `src/call/held.rs` in `keyschema` has the other half.

use keyschema_compiler::analysis::commands::Change;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::Expr;

use super::{Place, command::CommandWriter, local, types_only};
use crate::call::tables;

/// The variable for what the latest key holds. A key that is chosen by an `if` has one for each branch.
fn held(branch: usize) -> Ident {
    local(&format!("held_{branch}"))
}

impl CommandWriter<'_, '_> {
    fn change(&self) -> Option<Change> {
        self.layout.command.change(|word| self.layout.has_option(0, &[word]))
    }

    fn needs_held(&self) -> bool {
        !self.layout.checked.is_empty() || self.change().is_some() || self.layout.command.moves_values()
    }

    /// Statements before a key with so many `branches`. The types of their variables are inferred later.
    pub(super) fn declare_held(&self, branches: usize) -> Option<TokenStream> {
        self.branches.set(if self.needs_held() { branches } else { 0 });
        (self.branches.get() > 1).then(|| {
            let (variables, arguments, taken) = ((0..branches).map(held), local("arguments"), local("taken"));
            quote!(#(let mut #variables = #arguments.held();)* let #taken: ::core::primitive::usize;)
        })
    }

    /// For one branch of the key at `place`: the variable that takes what it holds, and the statements after it has
    /// been added, which are `checks` and those of what it holds.
    pub(super) fn with_held(
        &self,
        mut checks: TokenStream,
        place: Place,
        branch: usize,
        drops_ttl: bool,
    ) -> (Ident, TokenStream) {
        let (runtime, command, held) = (self.emitter.runtime, self.layout.command, held(branch));
        let (variable, taken) = match self.branches.get() {
            0 => (local("_"), None),
            1 => (held.clone(), None),
            _ => {
                let (variable, taken) = (local("held"), local("taken"));
                checks.extend(quote!(#held = #variable;));
                (variable, Some(quote!(#taken = #branch;)))
            }
        };
        if let Some(need) = self.change() {
            let (need, name) = (format_ident!("{need:?}"), tables::constant(command.name));
            let change = place.name("keyschema_change");
            checks.extend(
                quote!(#held.changed_by::<#runtime::change::#need, #runtime::names::#name>().#change();),
            );
        }
        if command.moves_values() && self.has_first_key.get() {
            let (first, same) = (local("first_held"), place.name("keyschema_same_value"));
            checks.extend(quote!(#first.beside(#held).#same();));
        }
        if drops_ttl {
            let (level, of, source) = (local("level"), place.name("of"), local("source"));
            let (expiry, warn, kind) =
                (place.name("expiry"), place.name("write_without_ttl"), place.borrowed_local("kind"));
            let reported = match self.layout.copies_key() {
                true => quote!(#runtime::Check.expiry(&#source).0.hands_on(#level)),
                false => quote!(#level),
            };
            checks.extend(quote!(let (#level, #of) = #runtime::Check.#expiry(#kind); #reported.#warn(#of);));
        }
        let checks = types_only(&checks);
        (variable, quote!(#checks #taken))
    }

    /// The statement after the command's first key that keeps what it holds.
    pub(super) fn keep_first_held(&self) -> Option<TokenStream> {
        let (first, held) = (local("first_held"), held(0));
        (self.layout.command.moves_values() && !self.has_first_key.replace(true))
            .then(|| quote!(let #first = #held;))
    }

    /// `write` with a reference to the argument `written`, or to that argument as its key stores it.
    pub(super) fn with_checked(
        &self,
        written: &Expr,
        write: impl Fn(TokenStream) -> TokenStream,
    ) -> TokenStream {
        let place = Place::of(written);
        let reference = place.borrowed(written);
        let Some((_, role)) = self.layout.checked.iter().find(|(checked, _)| std::ptr::eq(*checked, written))
        else {
            return write(reference);
        };
        let method = place.name(&format!("keyschema_{role}"));
        let checked = |branch, reference: &TokenStream| {
            let held = place.name(&held(branch).to_string());
            write(place.borrowed(quote!(*#held.#method(#reference))))
        };
        match self.branches.get() {
            0 => write(reference),
            1 => checked(0, &reference),
            branches => {
                let (taken, argument) = (local("taken"), place.name("argument"));
                let (numbers, first) = (1..branches, checked(0, &quote!(#argument)));
                let others = numbers.clone().map(|branch| checked(branch, &quote!(#argument)));
                quote!(match (#taken, #reference) { #((#numbers, #argument) => #others,)* (_, #argument) => #first })
            }
        }
    }
}
