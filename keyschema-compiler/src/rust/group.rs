//! The type of a group's values.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::{Generator, Stored, docs, ident, own_ident, type_ident};
use crate::{
    Family,
    model::{Atom, FieldId, Group},
    text::{code_span, pascal_case},
};

impl Generator<'_> {
    /// A type that holds `count` encoded fields.
    pub(super) fn holder(&self, name: &Ident, count: usize, doc: TokenStream) -> TokenStream {
        let (runtime, count) = (&self.runtime, Literal::usize_unsuffixed(count));
        quote! {
            #doc
            #[derive(::core::clone::Clone, ::core::fmt::Debug, ::core::cmp::PartialEq, ::core::cmp::Eq, ::core::hash::Hash)]
            pub struct #name([#runtime::Bytes; #count]);
        }
    }

    /// The array that such a type holds.
    pub(super) fn store(&self, fields: &[FieldId], stored: &Stored) -> TokenStream {
        let runtime = &self.runtime;
        let values = fields.iter().map(|&id| match stored.fields.contains(&id) {
            true => stored.bytes(id, ""),
            false => {
                let name = ident(&self.schema[id].name.value);
                quote!(#name)
            }
        });
        quote!([#(#runtime::Bytes::from(#values)),*])
    }

    pub(super) fn group(&self, group: &Group) -> TokenStream {
        let (runtime, name) = (&self.runtime, type_ident(&group.name.value));
        let (bound, hashed) = (self.schema.bound_by(group), self.schema.hashed_by(group));
        let about = format!(
            "Keys that share a slot, because each is hashed by {}.",
            code_span(self.schema.spell(hashed))
        );
        let holder = self.holder(&name, bound.len(), docs(group.doc.as_ref(), &about, false));
        let stored = Stored { holder: quote!(self), fields: bound.clone() };
        let methods = self.methods(group, &stored, |family| family.pattern.clone());
        let hashed = self.plain_slices(hashed, &stored);

        let (in_prefix, prefix) = self.stored_in_prefix();
        let signature =
            self.signature_for(&bound.iter().map(|&id| Atom::Field(id)).collect::<Vec<_>>(), &in_prefix);
        let (params, value) = (&signature.params, self.store(&bound, &in_prefix));
        let (constructor, spread) = if group.hot {
            let (spread, is_hot, values) = (
                ident(&(pascal_case(&group.name.value) + "Spread")),
                own_ident("is_hot"),
                own_ident("values"),
            );
            let placed = quote!({
                let #values = #value;
                if #is_hot { #runtime::Placement::Spread(#spread(#values)) } else { #runtime::Placement::Together(Self(#values)) }
            });
            let rest = self.returning(&signature, quote!(#runtime::Placement<Self, #spread>), placed);
            let doc = docs(
                None,
                "The keys of a tenant: in one slot, or spread if it is hot. Turning a tenant hot renames its keys.",
                signature.fallible,
            );
            let about =
                format!("The keys of a hot tenant of [`{name}`]. They have no tag, and so share no slot.");
            let holder = self.holder(&spread, bound.len(), docs(None, &about, false));
            let methods = self.methods(group, &stored, Family::spread_pattern);
            (
                quote!(#doc #[inline] pub fn place(#prefix #params #is_hot: ::core::primitive::bool) #rest),
                quote!(#holder impl #spread { #methods }),
            )
        } else {
            let rest = self.returning(&signature, quote!(Self), quote!(Self(#value)));
            let doc =
                docs(None, "Checks and encodes the values that the keys share, once.", signature.fallible);
            (quote!(#doc #[inline] pub fn new(#prefix #params) #rest), quote!())
        };
        let view = self.target.commands.then(|| self.view(group, &name, &bound));
        quote! {
            #holder

            impl #name {
                #constructor

                /// The slot of all these keys.
                #[inline]
                pub fn slot(&self) -> ::core::primitive::u16 { #runtime::hash_parts(#hashed) }

                #methods
            }

            #spread
            #view
        }
    }

    fn methods(
        &self,
        group: &Group,
        stored: &Stored,
        pattern_of: impl Fn(&Family) -> Vec<Atom>,
    ) -> TokenStream {
        let runtime = &self.runtime;
        let methods = self.schema.members(group).map(|family| {
            let (method, family_type, pattern) =
                (ident(family.name()), type_ident(family.name()), pattern_of(family));
            let signature = self.signature_for(&pattern, stored);
            let (params, slices) = (&signature.params, self.plain_slices(&pattern, stored));
            let rest = self.returning(
                &signature,
                quote!(#runtime::Key<#family_type>),
                quote!(#runtime::key(#slices)),
            );
            let doc = docs(family.doc.as_ref(), &self.facts(family, &pattern), signature.fallible);
            quote!(#doc #[inline] pub fn #method(&self, #params) #rest)
        });
        let globs = self.schema.members(group).map(|family| self.glob(&pattern_of(family), stored));
        quote! {
            #(#methods)*

            /// Patterns for `SCAN … MATCH` that match the keys of this value, one for each family.
            #[inline]
            pub fn scan_patterns(&self) -> #runtime::Vec<#runtime::String> { #runtime::Vec::from([#(#globs),*]) }
        }
    }

    /// The type on which `command!` and `atomic!` resolve `g.method(…)`. A helper that the user adds
    /// to the group type is not on it, and a blanket trait's method cannot return `InGroup`.
    fn view(&self, group: &Group, name: &Ident, bound: &[FieldId]) -> TokenStream {
        let runtime = &self.runtime;
        let (view, count) = (ident(&format!("_SchemaKeysOf{name}")), bound.len());
        let stored = Stored { holder: quote!(self), fields: bound.to_vec() };
        let methods = self.schema.members(group).map(|family| {
            let (method, family_type) = (ident(family.name()), type_ident(family.name()));
            let signature = self.signature_for(&family.pattern, &stored);
            let (params, slices) = (&signature.params, self.plain_slices(&family.pattern, &stored));
            let rest = self.returning(
                &signature,
                quote!(#runtime::InGroup<#family_type>),
                quote!(#runtime::in_group(#slices)),
            );
            quote!(#[inline] pub fn #method(&self, #params) #rest)
        });
        quote! {
            #[doc(hidden)]
            pub struct #view<'a>(&'a [#runtime::Bytes; #count]);

            impl #view<'_> { #(#methods)* }

            impl #runtime::Group for #name {
                type View<'a> = #view<'a>;

                #[inline]
                fn view(&self) -> #view<'_> { #view(&self.0) }
            }
        }
    }
}
