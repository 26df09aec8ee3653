//! The procedural macros of `keyschema`, which documents them.
//!
//! The function-like ones are called through `macro_rules!` wrappers that put `$crate` first, so
//! they work under any name of the crate.

#[cfg(feature = "commands")]
mod call;
mod derive;
mod include;

use proc_macro::TokenStream;

#[doc(hidden)]
#[proc_macro]
pub fn include_schema(input: TokenStream) -> TokenStream {
    let (keyschema, input) = split_crate(input);
    include::expand(keyschema, input).into()
}

/// Lets a newtype be a field's value, so that swapped ids do not compile.
///
/// Name the newtype in the field's `rust` property. With a client's feature it is also a command's
/// argument, written as its inner value, and can be read from a reply.
#[proc_macro_derive(KeyField)]
pub fn derive_key_field(input: TokenStream) -> TokenStream {
    derive::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[cfg(feature = "commands")]
#[doc(hidden)]
#[proc_macro]
pub fn call(input: TokenStream) -> TokenStream {
    let (keyschema, input) = split_crate(input);
    call::expand(&keyschema, input).into()
}

#[cfg(feature = "commands")]
#[doc(hidden)]
#[proc_macro]
pub fn command_tables(_: TokenStream) -> TokenStream {
    call::tables::expand().into()
}

#[cfg(feature = "commands")]
#[doc(hidden)]
#[proc_macro]
pub fn command_routes(_: TokenStream) -> TokenStream {
    call::routes::expand().into()
}

fn split_crate(input: TokenStream) -> (proc_macro2::TokenStream, proc_macro2::TokenStream) {
    let mut tokens = proc_macro2::TokenStream::from(input).into_iter();
    (tokens.next().into_iter().collect(), tokens.collect())
}
