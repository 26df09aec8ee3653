//! How fields appear in Rust: their types, their encoding, their decoding.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote};

use super::{Generator, docs, ident, own_ident, type_ident, used_fields};
use crate::{
    model::{Field, FieldId, FieldKind, Integer, ParamType, StrField},
    syntax::ArgType,
    text::code_span,
};

impl Generator<'_> {
    /// The constants that describe each used field to the runtime.
    pub(super) fn constants(&self) -> TokenStream {
        let runtime = &self.runtime;
        let constants = used_fields(self.schema).into_iter().map(|id| {
            let (name, (format, rules)) =
                (constant(&self.schema[id], "FORMAT"), self.format(&self.schema[id]));
            quote!(const #name: &'static #runtime::Format<'static> = &#runtime::Format::#format; #rules)
        });
        constants.collect()
    }

    /// The variant of the runtime's `Format`, and a constant that it needs.
    fn format(&self, field: &Field) -> (TokenStream, TokenStream) {
        let runtime = &self.runtime;
        let words = |words: &[std::borrow::Cow<'_, str>]| quote!(&[#(#runtime::Cow::Borrowed(#words)),*]);
        let format = match &field.kind {
            FieldKind::Integer(Integer { max, signed, pad }) => {
                quote!(Integer { max: #max, signed: #signed, pad: #pad })
            }
            FieldKind::Uuid => quote!(Uuid),
            FieldKind::Ip => quote!(Ip),
            FieldKind::Enum { values, .. } => {
                let values = words(values);
                quote!(OneOf(#values))
            }
            FieldKind::Escaped { separator } => quote!(Escaped { separator: #separator }),
            FieldKind::Raw => quote!(Raw),
            FieldKind::Str(StrField { chars, min_len, max_len, reserved }) => {
                let (name, ascii, reserved) = (constant(field, "RULES"), chars.ascii, words(reserved));
                let ranges = chars.beyond_ascii.iter().map(|(first, last)| quote!((#first, #last)));
                let max_len = max_len.map_or(quote!(#runtime::None), |max| quote!(#runtime::Some(#max)));
                let rules = quote! {
                    const #name: #runtime::StrRules<'static> = #runtime::StrRules {
                        ascii: #ascii, beyond_ascii: &[#(#ranges),*], min_len: #min_len, max_len: #max_len, reserved: #reserved,
                    };
                };
                return (quote!(Str(Self::#name)), rules);
            }
        };
        (format, quote!())
    }

    pub(super) fn format_of(&self, id: FieldId) -> TokenStream {
        let (formats, name) = (&self.formats, constant(&self.schema[id], "FORMAT"));
        quote!(#formats::#name)
    }

    pub(super) fn enumeration(&self, field: &Field) -> TokenStream {
        let FieldKind::Enum { variants, values } = &field.kind else { return quote!() };
        let (runtime, name) = (&self.runtime, type_ident(&field.name.value));
        let doc =
            docs(field.doc.as_ref(), &format!("The values of the field `{}`.", field.name.value), false);
        let variant_docs = values.iter().map(|value| code_span(value.as_bytes()));
        let variants: Vec<_> = variants.iter().map(|variant| ident(variant)).collect();
        let count = Literal::usize_unsuffixed(variants.len());
        quote! {
            #doc
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug, ::core::cmp::PartialEq, ::core::cmp::Eq,
                ::core::cmp::PartialOrd, ::core::cmp::Ord, ::core::hash::Hash)]
            pub enum #name { #(#[doc = #variant_docs] #variants,)* }

            impl #name {
                /// Every value, in the schema's order.
                pub const ALL: [Self; #count] = [#(#name::#variants),*];

                /// The value as it stands in a key.
                #[must_use]
                pub const fn as_str(self) -> &'static ::core::primitive::str {
                    match self { #(#name::#variants => #values,)* }
                }
            }

            #runtime::enum_field!(#name);
        }
    }

    /// The type that the schema gives a field, unsized for text and bytes.
    fn base_type(&self, field: &Field) -> TokenStream {
        match field.kind {
            FieldKind::Enum { .. } => type_ident(&field.name.value).into_token_stream(),
            FieldKind::Escaped { .. } => self.named_type("str"),
            _ => self.named_type(field.declared.name()),
        }
    }

    fn named_type(&self, name: &str) -> TokenStream {
        let runtime = &self.runtime;
        match name {
            "uuid" => quote!(#runtime::Uuid),
            "ip" => quote!(::core::net::IpAddr),
            "raw" => quote!([::core::primitive::u8]),
            primitive => {
                let primitive = ident(primitive);
                quote!(::core::primitive::#primitive)
            }
        }
    }

    /// A parameter's base type, whether that is unsized, and its newtype.
    fn types_of(&self, of: &ParamType) -> (TokenStream, bool, Option<TokenStream>) {
        match of {
            ParamType::Field(id) => {
                let field = &self.schema[*id];
                let is_unsized =
                    matches!(field.kind, FieldKind::Str(_) | FieldKind::Escaped { .. } | FieldKind::Raw);
                (self.base_type(field), is_unsized, field.rust.as_deref().map(path))
            }
            ParamType::Plain(plain) => {
                (self.named_type(plain.name()), matches!(plain, ArgType::Str | ArgType::Raw), None)
            }
            ParamType::Many(types) => {
                let items = types.iter().map(|of| match self.types_of(of) {
                    (_, _, Some(sized)) | (sized, false, None) => quote!(impl ::core::borrow::Borrow<#sized>),
                    (base, true, None) => quote!(impl ::core::convert::AsRef<#base>),
                });
                let item = super::tuple(items);
                (quote!(impl ::core::iter::IntoIterator<Item = #item>), false, None)
            }
        }
    }

    pub(super) fn param_type(&self, of: &ParamType) -> TokenStream {
        match self.types_of(of) {
            (_, _, Some(newtype)) => quote!(impl ::core::borrow::Borrow<#newtype>),
            (base, true, None) => quote!(&#base),
            (base, false, None) => base,
        }
    }

    /// Statements that turn `name`, an item of a `many` parameter, into its encoded value.
    pub(super) fn encode_item(&self, of: &ParamType, name: &Ident) -> TokenStream {
        let encoded = self.encoded(of, name);
        match self.types_of(of) {
            (_, _, Some(_)) => quote!(let #name = #encoded;),
            (base, true, None) => {
                quote!(let #name = ::core::convert::AsRef::<#base>::as_ref(&#name); let #name = #encoded;)
            }
            (base, false, None) => {
                quote!(let #name = *::core::borrow::Borrow::<#base>::borrow(&#name); let #name = #encoded;)
            }
        }
    }

    /// An expression that dereferences to the bytes of the parameter `name`. A list has none.
    pub(super) fn encoded(&self, of: &ParamType, name: &Ident) -> Option<TokenStream> {
        let (runtime, formats) = (&self.runtime, &self.formats);
        let value = match self.types_of(of) {
            (base, true, Some(newtype)) => quote!(#runtime::base::<#newtype, #base>(&#name)),
            (base, false, Some(newtype)) => quote!((*#runtime::base::<#newtype, #base>(&#name))),
            (_, _, None) => quote!(#name),
        };
        Some(match of {
            ParamType::Many(_) => return None,
            ParamType::Field(id) => match &self.schema[*id].kind {
                FieldKind::Integer(Integer { pad: 0, .. }) => quote!(#runtime::integer(#value)),
                FieldKind::Integer(Integer { pad, .. }) => quote!(#runtime::padded(#value, #pad)),
                FieldKind::Uuid => quote!(#runtime::uuid(#value)),
                FieldKind::Ip => quote!(#runtime::ip(#value)),
                FieldKind::Enum { .. } => quote!(#value.as_str().as_bytes()),
                FieldKind::Escaped { separator } => quote!(#runtime::escaped(#value, #separator)),
                FieldKind::Raw => value,
                FieldKind::Str(_) => {
                    let (rules, field) = (constant(&self.schema[*id], "RULES"), &self.schema[*id].name.value);
                    quote!(#formats::#rules.check(#field, #value)?)
                }
            },
            ParamType::Plain(ArgType::Str) => quote!(#value.as_bytes()),
            ParamType::Plain(ArgType::Raw) => value,
            ParamType::Plain(ArgType::Uuid) => quote!(#runtime::uuid(#value)),
            ParamType::Plain(ArgType::Ip) => quote!(#runtime::ip(#value)),
            ParamType::Plain(ArgType::F64) => quote!(#runtime::float(#value)),
            ParamType::Plain(ArgType::Bool) => quote!(#runtime::boolean(#value)),
            ParamType::Plain(_) => quote!(#runtime::integer(#value)),
        })
    }

    /// The type that `parse` gives for a field.
    pub(super) fn parsed_type(&self, id: FieldId) -> TokenStream {
        let (runtime, field) = (&self.runtime, &self.schema[id]);
        let base = self.base_type(field);
        match (&field.rust, &field.kind) {
            (Some(newtype), _) => path(newtype),
            (None, FieldKind::Str(_) | FieldKind::Raw) => quote!(&'key #base),
            (None, FieldKind::Escaped { .. }) => quote!(#runtime::String),
            (None, _) => base,
        }
    }

    /// The expression that reads a field from `bytes`.
    pub(super) fn decoded(&self, id: FieldId, bytes: TokenStream) -> TokenStream {
        let (runtime, field) = (&self.runtime, &self.schema[id]);
        let (base, value) = (self.base_type(field), own_ident("value"));
        let read = match field.kind {
            FieldKind::Str(_) => quote!(#runtime::read_str(#bytes)?),
            FieldKind::Raw => bytes,
            FieldKind::Escaped { .. } => quote!(#runtime::unescape(#bytes)?),
            FieldKind::Enum { .. } => {
                quote!(*::core::iter::Iterator::find(&mut #base::ALL.iter(), |#value| #value.as_str().as_bytes() == #bytes)?)
            }
            _ => quote!(#runtime::read::<#base>(#bytes)?),
        };
        match field.rust.as_deref().map(path) {
            Some(newtype) => quote!(#runtime::from_base::<#newtype, #base>(&#read)),
            None => read,
        }
    }
}

fn constant(field: &Field, purpose: &str) -> Ident {
    ident(&format!("{purpose}_{}", field.name.value.to_ascii_uppercase()))
}

/// `lower` has made sure that `text` is identifiers with `::` between them.
fn path(text: &str) -> TokenStream {
    let segments = text.split("::").map(|segment| (!segment.is_empty()).then(|| ident(segment)));
    quote!(#(#segments)::*)
}
