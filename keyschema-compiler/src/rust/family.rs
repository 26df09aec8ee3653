//! The type of a key family, and `Prefix`.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::{Generator, Stored, docs, ident, own_ident, type_ident};
use crate::{
    Family, RedisType, Ttl,
    model::{Atom, Piece, fields_of},
    text::{code_span, markdown},
};

impl Generator<'_> {
    pub(super) fn prefix(&self) -> TokenStream {
        let fields = fields_of(&self.schema.prefix);
        if fields.is_empty() {
            return quote!();
        }
        let nothing = Stored { holder: quote!(), fields: Vec::new() };
        let signature = self.signature_for(&self.schema.prefix, &nothing);
        let (params, value) = (&signature.params, self.store(&fields, &nothing));
        let rest = self.returning(&signature, quote!(Self), quote!(Self(#value)));
        let about = format!(
            "The values in the prefix {}, which every constructor takes first.",
            code_span(self.schema.spell(&self.schema.prefix))
        );
        let (holder, doc) = (
            self.holder(&ident("Prefix"), fields.len(), docs(None, &about, false)),
            docs(None, "Checks and encodes the values, once.", signature.fallible),
        );
        quote!(#holder impl Prefix { #doc pub fn new(#params) #rest })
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
        let (stored, prefix) = self.stored_in_prefix();
        let key = (!self.schema.is_hot(family)).then(|| self.constructor(family, &stored, &prefix));
        let parse = self.parse(family, &stored, &prefix);
        // For a hot family, a `*` in the place of each brace matches both forms.
        let scanned: Vec<_> = match self.schema.is_hot(family) {
            true => (0..)
                .zip(&family.pattern)
                .map(|(at, &atom)| if family.hashing.is_brace(at) { ANY } else { atom })
                .collect(),
            false => family.pattern.clone(),
        };
        let glob = self.glob(&scanned, &stored);
        quote! {
            #doc
            pub enum #name {}

            impl #runtime::Family for #name { type Kind = #runtime::kind::#kind; }

            impl #name {
                #ttl
                #key
                #parse

                /// A pattern for `SCAN … MATCH` that matches every key of the family. It may match others too; `parse` tells.
                #[inline]
                pub fn scan_pattern(#prefix) -> #runtime::String { #glob }
            }
        }
    }

    fn constructor(&self, family: &Family, stored: &Stored, prefix: &TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        let signature = self.signature_for(&family.pattern, stored);
        let (params, slices) = (&signature.params, self.plain_slices(&family.pattern, stored));
        let rest = self.returning(&signature, quote!(#runtime::Key<Self>), quote!(#runtime::key(#slices)));
        let doc = docs(
            None,
            &format!("The key {}.", code_span(self.schema.spell(&family.pattern))),
            signature.fallible,
        );
        quote!(#doc #[inline] pub fn key(#prefix #params) #rest)
    }

    fn parse(&self, family: &Family, stored: &Stored, prefix: &TokenStream) -> TokenStream {
        let (runtime, key, values) = (&self.runtime, own_ident("key"), own_ident("values"));
        let fields = self.schema.own_fields(&family.pattern);
        let count = Literal::usize_unsuffixed(fields.len());
        let mut splits = self.schema.forms(family).into_iter().map(|form| {
            let parts = Piece::split(&form).into_iter().map(|piece| match piece {
                Piece::Text(text) => {
                    let text = Literal::byte_string(&text);
                    quote!(#runtime::Text(#text))
                }
                Piece::Field(id) => match fields.iter().position(|&own| own == id) {
                    Some(index) => {
                        let format = self.format_of(id);
                        quote!(#runtime::Field(#index, #format))
                    }
                    None => {
                        let bytes = stored.bytes(id, "");
                        quote!(#runtime::Text(#bytes))
                    }
                },
            });
            quote!(#runtime::split::<#count>(#key, &[#(#parts),*]))
        });
        let (tagged, spread) = (splits.next(), splits.next().map(|spread| quote!(.or_else(|| #spread))));
        let (types, reads): (Vec<_>, Vec<_>) =
            (0_usize..).zip(&fields).map(|(index, &id)| self.decoded(id, quote!(#values[#index]))).unzip();
        let (output, value) = match fields.len() {
            1 => (quote!(#(#types)*), quote!(#(#reads)*)),
            _ => (quote!((#(#types),*)), quote!((#(#reads),*))),
        };
        let binding = if fields.is_empty() { quote!([]) } else { quote!(#values) };
        quote! {
            /// The values in `key`, in the pattern's order, if it is a key of this family.
            #[inline]
            pub fn parse<'key>(#prefix #key: &'key [::core::primitive::u8]) -> #runtime::Option<#output> {
                let #binding = #tagged #spread?;
                #runtime::Some(#value)
            }
        }
    }
}

/// A field that is never stored, and so is `*` in a glob.
const ANY: Atom = Atom::Field(crate::model::FieldId(u32::MAX));
