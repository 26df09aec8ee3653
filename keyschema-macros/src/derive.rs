//! `#[derive(KeyField)]`.

use proc_macro_crate::FoundCrate;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error};

pub fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    let input: DeriveInput = syn::parse2(input)?;
    let name = &input.ident;
    let (inner, member) = match &input.data {
        Data::Struct(data) if data.fields.len() == 1 => {
            data.fields.iter().map(|field| &field.ty).zip(data.fields.members()).next()
        }
        _ => None,
    }
    .ok_or_else(|| {
        Error::new(name.span(), "`KeyField` needs a struct with one field, as in `struct UserId(u64);`")
    })?;
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &input.generics,
            "a `KeyField` owns its value and has no generic parameters, since `parse` returns it",
        ));
    }
    // A derive has no `$crate`, so only Cargo.toml tells whether the crate was renamed.
    let keyschema = match proc_macro_crate::crate_name("keyschema") {
        Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
        Ok(FoundCrate::Itself) | Err(_) => format_ident!("keyschema"),
    };
    Ok(quote! {
        #[automatically_derived]
        impl ::#keyschema::KeyField for #name {
            type Base = <#inner as ::#keyschema::KeyField>::Base;

            #[inline]
            fn base(&self) -> &Self::Base {
                <#inner as ::#keyschema::KeyField>::base(&self.#member)
            }

            fn from_base(base: &Self::Base) -> Self {
                Self { #member: <#inner as ::#keyschema::KeyField>::from_base(base) }
            }
        }

        ::#keyschema::__private::argument!(#name);
        ::#keyschema::__private::fred_argument!(#name);
    })
}
