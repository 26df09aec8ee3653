//! The type of a key family, and `Prefix`.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::{
    Generator, Inputs, docs, ident, own_ident,
    shared::{ANY, Job},
    tuple, type_ident,
};
use crate::{
    Family, RedisType, Ttl,
    model::{Atom, Piece, fields_of},
    text::{code_span, markdown},
};

impl Generator<'_> {
    pub(super) fn prefix(&self) -> TokenStream {
        let leniency = &self.leniency;
        let fields = fields_of(&self.schema.prefix);
        if fields.is_empty() {
            return quote!();
        }
        let about = format!(
            "The values in the prefix {}, which every constructor takes first.",
            code_span(self.schema.spell(&self.schema.prefix))
        );
        let holder = self.holder(&ident("Prefix"), fields.len(), docs(None, &about, false));
        let constructor = self.constructor(&fields, (Inputs::new(quote!(), Vec::new()), quote!()));
        quote!(#holder #leniency impl Prefix { #constructor })
    }

    /// The Markdown that describes a family wherever it appears.
    pub(super) fn facts(&self, family: &Family, pattern: &[Atom]) -> String {
        let example = self.schema.example(pattern);
        let mut facts = format!(
            "{}, as in {} (slot {}).",
            code_span(self.schema.spell(pattern)),
            code_span(&example),
            keyschema_runtime::slot(&example)
        );
        facts.extend(family.redis_type.map(|redis_type| format!(" Type: {}.", redis_type.name())));
        facts.extend(family.ttl.as_ref().map(|ttl| format!(" TTL: {ttl}.")));
        facts.extend(family.owner.as_ref().map(|owner| format!(" Owner: {}.", markdown(owner))));
        facts
    }

    pub(super) fn family(&self, family: &Family) -> TokenStream {
        let leniency = &self.leniency;
        let (runtime, name) = (&self.runtime, type_ident(family.name()));
        let mut facts = self.facts(family, &family.pattern);
        for field in fields_of(&family.pattern).into_iter().map(|id| &self.schema[id]) {
            facts.extend(
                field.doc.as_ref().map(|doc| format!("\n\n`{}`: {}", field.name.value, markdown(doc))),
            );
        }
        let doc = docs(family.doc.as_ref(), &facts, false);
        let kind = ident(family.redis_type.map_or("unchecked", RedisType::name));
        let ttl = match family.ttl {
            Some(Ttl::Fixed(ttl)) => {
                let millis = Literal::u128_unsuffixed(ttl.as_millis());
                quote! {
                    /// How long a key should live.
                    pub const TTL: ::core::time::Duration = ::core::time::Duration::from_millis(#millis);
                }
            }
            _ => quote!(),
        };
        let (inputs, prefix) = self.in_prefix();
        let is_hot = self.schema.is_hot(family);
        let key = (!is_hot).then(|| {
            let (function, fallible) = self.key_function(&family.pattern, quote!(Self), &inputs, &prefix);
            let doc =
                docs(None, &format!("The key {}.", code_span(self.schema.spell(&family.pattern))), fallible);
            quote!(#doc #[inline] pub fn key #function)
        });
        let parse = self.parse(family, &inputs, &prefix);
        // For a hot family, a `*` in the place of each brace matches both forms.
        let scanned = (0..)
            .zip(&family.pattern)
            .map(|(at, &atom)| if is_hot && family.hashing.is_brace(at) { Atom::Field(ANY) } else { atom });
        let glob = self.globs(Job::Glob, &[scanned.collect()], &inputs);
        quote! {
            #doc
            pub enum #name {}

            impl #runtime::Family for #name { type Kind = #runtime::kind::#kind; }

            #leniency impl #name {
                #ttl
                #key
                #parse

                /// A pattern for `SCAN … MATCH` that matches every key of the family. It may match others too; `parse` tells.
                #[inline]
                pub fn scan_pattern(#prefix) -> #runtime::String { #glob }
            }
        }
    }

    fn parse(&self, family: &Family, caller: &Inputs, prefix: &TokenStream) -> TokenStream {
        let (runtime, key, fields) =
            (&self.runtime, own_ident("key"), self.schema.own_fields(&family.pattern));
        let (output, forms) =
            (tuple(fields.iter().map(|&id| self.parsed_type(id))), self.schema.forms(family));
        let (param, output) =
            (quote!(#key: &'key [::core::primitive::u8]), quote!(#runtime::Option<#output>));
        let call = self.call_shared(Job::Parse, &forms, caller, quote!(#key), |inputs| {
            let (values, count) = (own_ident("values"), fields.len());
            let part = |piece| {
                let bytes = match piece {
                    Piece::Text(text) => inputs.text(&text),
                    Piece::Field(id) => match fields
                        .iter()
                        .position(|&own| own == id)
                        .map(|index| (index, self.format_of(id)))
                    {
                        Some((index, format)) => return quote!(#runtime::Field(#index, #format)),
                        None => inputs.bytes(id, ""),
                    },
                };
                quote!(#runtime::Text(#bytes))
            };
            let mut splits = forms.iter().map(|form| {
                let parts = Piece::split(form).into_iter().map(part);
                quote!(#runtime::split::<#count>(#key, &[#(#parts),*]))
            });
            let (tagged, spread) = (splits.next(), splits.next().map(|spread| quote!(.or_else(|| #spread))));
            let value =
                tuple((0_usize..).zip(&fields).map(|(index, &id)| self.decoded(id, quote!(#values[#index]))));
            let body = if fields.is_empty() {
                quote!(#tagged #spread.map(|[]| ()))
            } else {
                quote!(let #values = #tagged #spread?; let #values = #value; #runtime::Some(#values))
            };
            (param.clone(), quote!(-> #output { #body }))
        });
        quote! {
            /// The values in `key`, in the pattern's order, if it is a key of this family.
            #[inline]
            pub fn parse<'key>(#prefix #param) -> #output { #call }
        }
    }
}
