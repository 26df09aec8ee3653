//! What a family's `value` and `ttl` add to its type.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::{Writer, hygienic_ident, ident, values::path};
use crate::{
    api::{Scalar, ValueType, type_name},
    diagnostic::{Level, RuleId},
    model::{Atom, Content, Family, FamilyId, Piece, RedisType, Ttl, fields_of},
};

impl Writer<'_> {
    /// The type from which call sites learn what the schema says of `family`.
    pub(super) fn kind(&self, family: &Family) -> TokenStream {
        let runtime = &self.runtime;
        let word = |word: &str| {
            let word = ident(word);
            quote!(#runtime::kind::#word)
        };
        let mut kind = word(family.redis_type.map_or("unchecked", RedisType::name));
        let is_guarded = family.expires() && self.schema.applies(RuleId::WriteWithoutTtl, family);
        let is_dynamic = family.ttl == Some(Ttl::Dynamic);
        if family.value.is_some() || is_guarded || is_dynamic {
            let level = if is_guarded { self.schema.level(RuleId::WriteWithoutTtl) } else { Level::Off };
            let class = family.value.as_ref().map_or("unchecked", |value| self.class(value));
            let rest = [class, if is_dynamic { "dynamic" } else { "known" }, level.name()].map(word);
            kind = quote!(#runtime::kind::with<#kind, #(#rest),*>);
        }
        let mut fields = family.pattern.iter().filter_map(|atom| atom.field()).map(Scalar::Field);
        match fields.any(|field| field.value_type(self.schema) == ValueType::Bytes) {
            true => quote!(#runtime::kind::binary<#kind>),
            false => kind,
        }
    }

    /// It decides which commands may change a value in place, and which borrowed forms stand for one.
    fn class(&self, content: &Content) -> &'static str {
        let Some(scalar) = Scalar::of(content) else { return "opaque" };
        match scalar.value_type(self.schema) {
            ValueType::Integer(_) => "integer",
            _ if scalar.newtype(self.schema).is_some() => "opaque",
            ValueType::Float => "float",
            ValueType::Text => "text",
            ValueType::Bytes => "bytes",
            _ => "opaque",
        }
    }

    pub(super) fn value_impls(&self, name: &Ident, content: &Content) -> TokenStream {
        let (keyschema, runtime) = (&self.target.keyschema, &self.runtime);
        let (value, stored) = (hygienic_ident("value"), hygienic_ident("stored"));
        let (of_type, read) = (self.content_type(content), self.read_content(content, &stored));
        let (write, marks) = match content {
            Content::Plain(_) | Content::Field(_) => (quote!(#runtime::write_plain(#value)), None),
            Content::Json(_) => (quote!(#runtime::write_json(#value)), None),
            Content::Key(families) => {
                let named = families.iter().map(|&id| self.family_type(id));
                let checked =
                    quote!(<Self as #keyschema::ValueFamily<#of_type>>::from_stored(#value.as_bytes()));
                (
                    quote!(#checked.map(|_| ::core::convert::From::from(#value.as_bytes()))),
                    (families.len() > 1).then(|| quote!(#(impl #runtime::Names<#named> for #name {})*)),
                )
            }
        };
        quote! {
            impl #keyschema::ValueFamily<#of_type> for #name {
                fn to_stored(#value: &#of_type) -> #runtime::Converted<#runtime::Bytes> { #write }
                fn from_stored(#stored: &[::core::primitive::u8]) -> #runtime::Converted<#of_type> { #read }
            }
            #marks
        }
    }

    fn family_type(&self, id: FamilyId) -> Ident {
        ident(&type_name(self.schema[id].name()))
    }

    pub(super) fn content_type(&self, content: &Content) -> TokenStream {
        let keyschema = &self.target.keyschema;
        match content {
            Content::Plain(plain) => self.owned_type(Scalar::Plain(*plain)),
            Content::Field(id) => self.owned_type(Scalar::Field(*id)),
            Content::Json(written) => path(written),
            Content::Key(families) => match families[..] {
                [only] => {
                    let only = self.family_type(only);
                    quote!(#keyschema::Key<#only>)
                }
                _ => quote!(#keyschema::AnyKey),
            },
        }
    }

    /// The expression that converts the bytes in the variable `stored`.
    pub(super) fn read_content(&self, content: &Content, stored: &Ident) -> TokenStream {
        let (keyschema, runtime) = (&self.target.keyschema, &self.runtime);
        let families = match content {
            Content::Plain(_) | Content::Field(_) => return quote!(#runtime::read_plain(#stored)),
            Content::Json(_) => return quote!(#runtime::read_json(#stored)),
            Content::Key(families) => families,
        };
        let erase = (families.len() > 1).then(|| quote!(.map(#keyschema::Key::erase)));
        let attempts = families.iter().map(|&id| {
            let (family, forms) = (self.family_type(id), self.schema.forms(&self.schema[id]));
            let forms = forms.iter().map(|form| self.parts(form));
            quote!(#runtime::read_key::<#family>(#stored, &[#(#forms),*]) #erase)
        });
        attempts.reduce(|earlier, next| quote!(#earlier.or_else(|_| #next))).unwrap_or_default()
    }

    /// `pattern` for the runtime's parser. Its fields are numbered in the order of `fields_of`.
    pub(super) fn parts(&self, pattern: &[Atom]) -> TokenStream {
        let (runtime, fields) = (&self.runtime, fields_of(pattern));
        let parts = Piece::split(pattern).into_iter().map(|piece| match piece {
            Piece::Text(text) => {
                let text = Literal::byte_string(&text);
                quote!(#runtime::Text(#text))
            }
            Piece::Field(id) => {
                let (index, format) =
                    (fields.iter().take_while(|&&field| field != id).count(), self.format(id));
                quote!(#runtime::Field(#index, #format))
            }
        });
        quote!(&[#(#parts),*])
    }
}
