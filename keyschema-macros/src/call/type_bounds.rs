//! The traits by which a key of the wrong Redis type fails to compile.
//!
//! rustc takes a message only as a literal on a trait. So each command and wrong type get a method
//! whose bound nothing meets, made once in `keyschema` rather than at every call. For any other type,
//! the call falls back on a trait method that asks nothing.

use keyschema_compiler::{
    RedisType,
    commands::{Command, KeySpec},
};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// The marker for the keys that `command` takes with `types`.
pub fn need(command: &str, types: &[RedisType]) -> Ident {
    let types: String = types.iter().map(|each| format!("_{}", each.name())).collect();
    format_ident!("{}{types}", command.replace([' ', '-', '.'], "_"))
}

pub fn expand() -> TokenStream {
    let specs = Command::all().flat_map(|command| {
        command.keys.iter().map(|KeySpec { types, .. }| (command.name, types.as_slice()))
    });
    let needs: std::collections::BTreeSet<_> =
        specs.chain([("PUBLISH", &[RedisType::Channel][..])]).collect();
    let of_commands = needs.into_iter().map(|(command, types)| {
        let needed = match types {
            [] => "a type that schemas cannot name".to_owned(),
            [_, _, _, _, ..] => "a stored key".to_owned(),
            _ => format!("a {}", types.iter().map(|each| each.name()).collect::<Vec<_>>().join(" or ")),
        };
        let need = need(command, types);
        let refusals = RedisType::ALL.iter().filter(|actual| !types.contains(actual)).map(|actual| {
            let kind = format_ident!("{}", actual.name());
            refusal(
                &quote!(#need<kind::#kind>),
                &format!("{need}_not_{kind}"),
                &format!("`{{Self}}` is a {kind}, {command} needs {needed}"),
            )
        });
        quote!(pub struct #need<Kind>(pub PhantomData<Kind>); #(#refusals)*)
    });
    let pairs =
        RedisType::ALL.iter().flat_map(|source| RedisType::ALL.iter().map(move |target| [source, target]));
    let of_copies = pairs.filter(|[source, target]| source != target).map(|pair| {
        let [source, target] = pair.map(|each| format_ident!("{}", each.name()));
        let message = format!("`{{Self}}` is a {target}, but would be given a {source}");
        refusal(&quote!(SameType<kind::#source, kind::#target>), &format!("{source}_not_{target}"), &message)
    });
    quote! {
        #(#of_commands)*
        pub struct SameType<Source, Target>(pub PhantomData<Source>, pub PhantomData<Target>);
        #(#of_copies)*
    }
}

fn refusal(marker: &TokenStream, name: &str, message: &str) -> TokenStream {
    let never = format_ident!("{name}");
    quote! {
        #[diagnostic::on_unimplemented(message = #message, label = "wrong Redis type", note = "use another command, or correct the key's `type` in the schema")]
        pub trait #never {}
        impl #marker { pub fn check_type<F: #never>(self, _: &Added<F>) {} }
    }
}
