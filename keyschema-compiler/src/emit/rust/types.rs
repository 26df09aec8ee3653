//! The definition of each type, with its impls.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::{Writer, ident, shared::SharedFunctions};
use crate::{
    api::{Action, MemberKind, Subject, Type},
    model::Ttl,
    text::code_span,
};

impl Writer<'_> {
    pub(super) fn definition(&self, api_type: &Type<'_>, shared: &mut SharedFunctions) -> TokenStream {
        let (runtime, allow, name, doc) = (
            &self.runtime,
            &self.allow,
            ident(&api_type.name.text),
            self.comments().of_type(api_type.subject),
        );
        let (keyschema, held) = (&self.target.keyschema, api_type.held.len());
        let holder = || {
            quote! {
                #[derive(::core::clone::Clone, ::core::fmt::Debug)]
                pub struct #name([#runtime::Bytes; #held]);
            }
        };
        let definition = match api_type.subject {
            Subject::Enum(_) | Subject::Choice(_) => return self.enumeration(api_type, &doc),
            Subject::Family(family) => {
                let (kind, value) =
                    (self.kind(family), family.value.as_ref().map(|value| self.value_impls(&name, value)));
                let ttl = matches!(family.ttl, Some(Ttl::Fixed(_)))
                    .then(|| quote!(const TIME_TO_LIVE: #runtime::Option<::core::time::Duration> = #runtime::Some(Self::TTL);));
                quote!(pub enum #name {} impl #keyschema::Family for #name { type Kind = #kind; #ttl } #value)
            }
            Subject::Owner(_) => quote!(pub enum #name {}),
            Subject::Group(_) if self.target.commands => {
                [holder(), self.key_method_marks(api_type, &name)].into_iter().collect()
            }
            Subject::Prefix | Subject::Group(_) | Subject::Spread(_) => holder(),
        };
        let members = api_type.members.iter().filter_map(|member| match &member.kind {
            MemberKind::Function(function) => {
                Some(self.function(&ident(&member.name.text), function, shared))
            }
            MemberKind::Ttl(ttl) => {
                let (name, millis) = (ident(&member.name.text), Literal::u128_unsuffixed(ttl.as_millis()));
                Some(quote! {
                    /// How long a key should live.
                    pub const #name: ::core::time::Duration = ::core::time::Duration::from_millis(#millis);
                })
            }
            MemberKind::Variant(_) => None,
        });
        quote!(#[doc = #doc] #definition #allow impl #name { #(#members)* })
    }

    fn enumeration(&self, api_type: &Type<'_>, doc: &str) -> TokenStream {
        let (runtime, name) = (&self.runtime, ident(&api_type.name.text));
        let variants = api_type.members.iter().filter_map(|member| match member.kind {
            MemberKind::Variant(value) => Some((ident(&member.name.text), value)),
            MemberKind::Ttl(_) | MemberKind::Function(_) => None,
        });
        let (variants, values): (Vec<_>, Vec<_>) = variants.unzip();
        let (variant_docs, count) = (values.iter().map(code_span), Literal::usize_unsuffixed(variants.len()));
        let as_field =
            matches!(api_type.subject, Subject::Enum(_)).then(|| quote!(#runtime::enum_field!(#name);));
        quote! {
            #[doc = #doc]
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug, ::core::cmp::PartialEq, ::core::cmp::Eq,
                ::core::cmp::PartialOrd, ::core::cmp::Ord, ::core::hash::Hash)]
            pub enum #name { #(#[doc = #variant_docs] #variants,)* }

            impl #name {
                /// Every value, in the schema's order.
                pub const ALL: [Self; #count] = [#(#name::#variants),*];

                /// The value as the schema writes it.
                #[must_use]
                pub const fn as_str(self) -> &'static ::core::primitive::str {
                    match self { #(#name::#variants => #values,)* }
                }
            }

            #as_field
        }
    }

    /// `command!` and `atomic!` take `g.method(…)` only if it is marked here, so no helper that the
    /// user adds to the group type can pass.
    fn key_method_marks(&self, group: &Type<'_>, name: &Ident) -> TokenStream {
        let runtime = &self.runtime;
        let gives_keys = |kind: &MemberKind<'_>| matches!(kind, MemberKind::Function(function) if matches!(function.action, Action::Key { .. } | Action::Script { .. }));
        let ids = group
            .members
            .iter()
            .filter(|member| gives_keys(&member.kind))
            .map(|member| method_id(&member.name.text));
        quote! {
            impl #runtime::Group for #name {}
            impl #runtime::HasKeyMethods for #name {}
            #(impl #runtime::KeyMethod<#ids> for #name {})*
        }
    }
}

/// Stands for a key method's name in a trait bound, where a string cannot: its 64-bit FNV-1a hash.
pub fn method_id(name: &str) -> Literal {
    const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const FNV_PRIME: u64 = 0x100_0000_01b3;
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
    Literal::u64_unsuffixed(name.bytes().fold(FNV_OFFSET_BASIS, step))
}
