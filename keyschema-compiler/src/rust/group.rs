//! The type of a group's values.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote};

use super::{Generator, Inputs, docs, ident, own_ident, shared::Job, type_ident};
use crate::{
    Family,
    model::{FieldId, Group, Pattern},
    text::{code_span, pascal_case},
};

impl Generator<'_> {
    /// A type that holds `count` encoded fields.
    pub(super) fn holder(&self, name: &Ident, count: usize, doc: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        quote! {
            #doc
            #[derive(::core::clone::Clone, ::core::fmt::Debug)]
            pub struct #name([#runtime::Bytes; #count]);
        }
    }

    /// The `new` of such a type.
    pub(super) fn constructor(
        &self,
        fields: &[FieldId],
        (inputs, prefix): (Inputs, TokenStream),
    ) -> TokenStream {
        let taken = self.schema.params_for(fields, &inputs.stored);
        let (params, output, values) =
            (self.params(&taken), self.output(&taken, quote!(Self)), self.store(fields, &inputs));
        let value = if self.is_fallible(&taken) { quote!(#values.map(Self)) } else { quote!(Self(#values)) };
        let doc =
            docs(None, "Checks and encodes the values that its keys share, once.", self.is_fallible(&taken));
        quote!(#doc #[inline] pub fn new(#prefix #params) -> #output { #value })
    }

    pub(super) fn group(&self, group: &Group) -> TokenStream {
        let leniency = &self.leniency;
        let (runtime, name) = (&self.runtime, type_ident(&group.name.value));
        let (bound, hashed) = (self.schema.bound_by(group), self.schema.hashed_by(group));
        let about = format!(
            "Keys that share a slot, because each is hashed by {}.",
            code_span(self.schema.spell(hashed))
        );
        let holder = self.holder(&name, bound.len(), docs(group.doc.as_ref(), &about, false));
        let inputs = Inputs::new(quote!(self.0), bound);
        let methods = self.methods(group, &inputs, |family| family.pattern.clone());
        let slot = self.call_shared(Job::Slot, &[hashed.to_vec()], &inputs, quote!(), |inputs| {
            let parts = self.plain_slices(hashed, inputs);
            (quote!(), quote!(-> ::core::primitive::u16 { #runtime::hash_parts(#parts) }))
        });
        let (constructor, spread) = match group.hot {
            true => self.placement(group, &inputs),
            false => (self.constructor(&inputs.stored, self.in_prefix()), quote!()),
        };
        let marks = self.target.commands.then(|| self.key_method_marks(group, &name));
        quote! {
            #holder

            #leniency impl #name {
                #constructor

                /// The slot of all these keys.
                #[inline]
                pub fn slot(&self) -> ::core::primitive::u16 { #slot }

                #methods
            }

            #spread
            #marks
        }
    }

    /// A hot group's `place`, and the type of its spread values.
    fn placement(&self, group: &Group, inputs: &Inputs) -> (TokenStream, TokenStream) {
        let leniency = &self.leniency;
        let (runtime, name, (in_prefix, prefix)) =
            (&self.runtime, pascal_case(&group.name.value), self.in_prefix());
        let (spread, is_hot, values) =
            (ident(&format!("{name}Spread")), own_ident("is_hot"), own_ident("values"));
        let taken = self.schema.params_for(&inputs.stored, &in_prefix.stored);
        let (params, stored) = (self.params(&taken), self.store(&inputs.stored, &in_prefix));
        let placed = quote! {
            if #is_hot {
                #runtime::Placement::Spread(#spread(#values))
            } else {
                #runtime::Placement::Together(Self(#values))
            }
        };
        let body = if self.is_fallible(&taken) {
            quote!(#stored.map(|#values| #placed))
        } else {
            quote!(let #values = #stored; #placed)
        };
        let output = self.output(&taken, quote!(#runtime::Placement<Self, #spread>));
        let doc = docs(
            None,
            "The keys of a tenant: in one slot, or spread if it is hot. Turning a tenant hot renames its keys.",
            self.is_fallible(&taken),
        );

        let about =
            format!("The keys of a hot tenant of [`{name}`]. They have no tag, and so share no slot.");
        let holder = self.holder(&spread, inputs.stored.len(), docs(None, &about, false));
        let methods = self.methods(group, inputs, Family::spread_pattern);
        (
            quote! {
                #doc
                #[inline]
                pub fn place(#prefix #params #is_hot: ::core::primitive::bool) -> #output { #body }
            },
            quote!(#holder #leniency impl #spread { #methods }),
        )
    }

    fn methods(
        &self,
        group: &Group,
        inputs: &Inputs,
        pattern_of: impl Fn(&Family) -> Pattern,
    ) -> TokenStream {
        let (runtime, patterns) =
            (&self.runtime, self.schema.members(group).map(pattern_of).collect::<Vec<_>>());
        let globs = self.globs(Job::Globs, &patterns, inputs);
        let methods = self.schema.members(group).zip(&patterns).map(|(family, pattern)| {
            let (method, family_type) = (ident(family.name()), type_ident(family.name()).into_token_stream());
            let (function, fallible) = self.key_function(pattern, family_type, inputs, &quote!(&self,));
            let doc = docs(family.doc.as_ref(), &self.facts(family, pattern), fallible);
            quote!(#doc #[inline] pub fn #method #function)
        });
        quote! {
            #(#methods)*

            /// Patterns for `SCAN … MATCH` that match the keys of this value, one for each family.
            #[inline]
            pub fn scan_patterns(&self) -> #runtime::Vec<#runtime::String> { #globs }
        }
    }

    /// `command!` and `atomic!` take `g.method(…)` only if it is marked here, so no helper that the
    /// user adds to the group type can pass.
    fn key_method_marks(&self, group: &Group, name: &Ident) -> TokenStream {
        let runtime = &self.runtime;
        let ids = self.schema.members(group).map(|family| method_id(family.name()));
        quote! {
            impl #runtime::Group for #name {}
            #(impl #runtime::KeyMethod<#ids> for #name {})*
        }
    }
}

/// Stands for a key method's name in a trait bound, where a string cannot: its 64-bit FNV-1a hash.
pub fn method_id(name: &str) -> Literal {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    Literal::u64_unsuffixed(name.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}
