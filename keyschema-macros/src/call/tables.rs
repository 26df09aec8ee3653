//! What call sites need of the command table, written once into `keyschema`: a constant for each command,
//! and the traits by which a key of the wrong Redis type fails to compile.
//!
//! A custom error message must be a literal on a trait. So for each requirement, such as "a set or zset", and
//! each type that fails it, there is a method with a bound that nothing implements. For the right types, the
//! call resolves to a trait method without bounds. The command's name enters the message as a type parameter, so
//! a new command adds no trait.

use std::collections::BTreeSet;

use keyschema_compiler::{
    RedisType,
    analysis::commands::{Command, KeySpec, Needs},
};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// The Redis types that a command accepts for a key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    /// The start of the command's name, as in `JSON.`, which a type's name cannot hold.
    module: &'static str,
    types: &'static [RedisType],
}

impl Need {
    /// Also returns the marker type for the rest of the command's name: `GET` for `JSON.GET`.
    pub fn of(command: &Command, types: &'static [RedisType]) -> (Self, Ident) {
        let name = command.name.split(' ').next().unwrap_or_default();
        let (module, rest) = name.split_at(name.find('.').map_or(0, |dot| dot + 1));
        (Self { module, types }, constant(rest))
    }

    /// The name of the method on `Added` that checks this need, as in `needs_set_or_zset`.
    pub fn method(&self) -> String {
        format!(
            "{}needs_{}",
            self.module.replace('.', "_").to_lowercase(),
            RedisType::any_of(self.types).to_lowercase().replace([' ', '-'], "_")
        )
    }
}

/// The constant that describes `command` to the runtime.
pub fn constant(command: &str) -> Ident {
    format_ident!("{}", command.replace([' ', '-', '.'], "_"))
}

pub fn expand() -> TokenStream {
    let mut commands: Vec<_> =
        Command::all().filter(|command| !command.keys.is_empty() || command.name == "PUBLISH").collect();
    commands.sort_by_key(|command| command.name);
    let constants = commands.into_iter().map(|command| {
        let (Command { name, is_read_only, needs: Needs { leading, keywords, tuples, .. }, .. }, may_block) = (command, command.may_block());
        let (constant, name) = (constant(name), name.split(' ').next());
        let keywords = keywords.iter().map(|(word, count)| quote!((#word, #count)));
        let tuples = tuples.map(|tuples| format_ident!("{tuples:?}")).map_or(quote!(None), |tuples| quote!(Some(Tuples::#tuples)));
        quote!(pub const #constant: &Syntax = &Syntax { name: #name, is_read_only: #is_read_only, may_block: #may_block, leading: #leading, keywords: &[#(#keywords),*], tuples: #tuples };)
    });
    let bounds = type_bounds();
    quote! {
        pub mod commands { use super::{Syntax, Tuples}; #(#constants)* }
        #bounds
    }
}

fn type_bounds() -> TokenStream {
    let of_command = |command: &'static Command| {
        let channel = (command.name == "PUBLISH").then_some(&[RedisType::Channel][..]);
        let types = command.keys.iter().map(|KeySpec { types, .. }| types.as_slice());
        types.chain(channel).map(|types| Need::of(command, types))
    };
    let (needs, names): (BTreeSet<_>, BTreeSet<_>) = Command::all().flat_map(of_command).unzip();
    let mut refusals = TokenStream::new();
    for actual in RedisType::ALL {
        let (kind, mut methods) = (format_ident!("{}", actual.name()), TokenStream::new());
        for need in needs.iter().filter(|need| !need.types.contains(actual)) {
            let (method, bound) =
                (format_ident!("{}", need.method()), format_ident!("{}_not_{kind}", need.method()));
            let message = format!(
                "`{{Self}}` is a {}, {}{{Command}} needs a {}",
                actual.noun(),
                need.module,
                RedisType::any_of(need.types)
            );
            refusals.extend(unimplemented_trait(&quote!(#bound<Command>), &message));
            methods.extend(
                quote!(pub fn #method<Command>(&self, _: &Added<impl #bound<Command>, kind::#kind>) {}),
            );
        }
        // One block, since rustc looks through all of them at each call.
        refusals.extend(quote!(impl<F> Added<F, kind::#kind> { #methods }));
        for target in RedisType::ALL.iter().filter(|&target| target != actual) {
            let message =
                format!("`{{Self}}` is a {}, but would be given a {}", target.noun(), actual.noun());
            let (target, bound) =
                (format_ident!("{}", target.name()), format_ident!("{kind}_not_{}", target.name()));
            refusals.extend(unimplemented_trait(&quote!(#bound), &message));
            refusals.extend(quote! {
                impl<F, G> Added<G, (Added<F, kind::#kind>, kind::#target)> {
                    pub fn needs_same_type(&self, _: &Added<impl #bound, kind::#target>) {}
                }
            });
        }
    }
    let methods = needs.iter().map(|need| format_ident!("{}", need.method()));
    quote! {
        #[allow(non_camel_case_types, missing_docs, missing_debug_implementations, clippy::upper_case_acronyms)]
        pub mod names { #(pub enum #names {})* }

        #[allow(non_camel_case_types)]
        pub mod need { use super::{Added, kind}; #refusals }

        /// What a check falls back on: for the right types, and for a generic family.
        pub trait AnyType {
            #(fn #methods<Command>(&self, _: &Self) {})*
            fn needs_same_type(&self, _: &impl Sized) {}
        }

        impl<F, Type> AnyType for Added<F, Type> {}
    }
}

fn unimplemented_trait(name: &TokenStream, message: &str) -> TokenStream {
    quote! {
        #[diagnostic::on_unimplemented(message = #message, label = "wrong Redis type", note = "use another command, or correct the key's `type` in the schema")]
        pub trait #name {}
    }
}
