//! How values appear in Rust: their types, their encoding, their decoding.

use std::borrow::Cow;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::{Writer, hygienic_ident, ident, tuple};
use crate::{
    api::{ParamType, Scalar, ValueType, type_name},
    model::{FieldId, FieldKind, Integer, StrField},
};

/// How a caller hands over a value.
enum Passing {
    Copied,
    /// By reference, since its type is unsized.
    Borrowed,
    /// Inside this newtype.
    Wrapped {
        newtype: TokenStream,
        is_unsized: bool,
    },
}

impl Writer<'_> {
    /// The type that the schema gives `scalar`, and how it is passed.
    fn base_type(&self, scalar: Scalar) -> (TokenStream, Passing) {
        let runtime = &self.runtime;
        let (base, is_unsized) = match scalar.value_type(self.schema) {
            ValueType::Integer(name) => {
                let name = ident(name);
                (quote!(::core::primitive::#name), false)
            }
            ValueType::Float => (quote!(::core::primitive::f64), false),
            ValueType::Bool => (quote!(::core::primitive::bool), false),
            ValueType::Uuid => (quote!(#runtime::Uuid), false),
            ValueType::Duration(_) => (quote!(::core::time::Duration), false),
            ValueType::Ip => (quote!(::core::net::IpAddr), false),
            ValueType::Enum(id) => {
                (ident(&type_name(&self.schema[id].name.value)).into_token_stream(), false)
            }
            ValueType::Text => (quote!(::core::primitive::str), true),
            ValueType::Bytes => (quote!([::core::primitive::u8]), true),
        };
        let passing = match scalar.newtype(self.schema) {
            Some(newtype) => Passing::Wrapped { newtype: path(newtype), is_unsized },
            None if is_unsized => Passing::Borrowed,
            None => Passing::Copied,
        };
        (base, passing)
    }

    pub(super) fn param_type(&self, of: &ParamType) -> TokenStream {
        match of {
            ParamType::One(scalar) => match self.base_type(*scalar) {
                (base, Passing::Copied) => base,
                (base, Passing::Borrowed) => quote!(&#base),
                (_, Passing::Wrapped { newtype, .. }) => quote!(impl ::core::borrow::Borrow<#newtype>),
            },
            ParamType::Choice(name) => ident(name).into_token_stream(),
            ParamType::Many(parts) => {
                let item = tuple(parts.iter().map(|(_, scalar)| match self.base_type(*scalar) {
                    (sized, Passing::Copied) | (_, Passing::Wrapped { newtype: sized, .. }) => {
                        quote!(impl ::core::borrow::Borrow<#sized>)
                    }
                    (base, Passing::Borrowed) => quote!(impl ::core::convert::AsRef<#base>),
                }));
                quote!(impl ::core::iter::IntoIterator<Item = #item>)
            }
        }
    }

    /// Statements that turn `name`, a part of an item of a `many` parameter, into its encoded value.
    pub(super) fn encode_item(&self, scalar: Scalar, name: &Ident) -> TokenStream {
        let unwrap = match self.base_type(scalar) {
            (base, Passing::Copied) => quote!(let #name = *::core::borrow::Borrow::<#base>::borrow(&#name);),
            (base, Passing::Borrowed) => quote!(let #name = ::core::convert::AsRef::<#base>::as_ref(&#name);),
            (_, Passing::Wrapped { .. }) => quote!(),
        };
        let encoded = self.encoded(scalar, name, None);
        quote!(#unwrap let #name = #encoded;)
    }

    /// An expression that dereferences to the bytes of the parameter `name`. An error names the field by
    /// `field_name`, or else by its own name.
    pub(super) fn encoded(
        &self,
        scalar: Scalar,
        name: &Ident,
        field_name: Option<TokenStream>,
    ) -> TokenStream {
        let runtime = &self.runtime;
        let value = match self.base_type(scalar) {
            (base, Passing::Wrapped { newtype, is_unsized: true }) => {
                quote!(#runtime::base::<#newtype, #base>(&#name))
            }
            (base, Passing::Wrapped { newtype, is_unsized: false }) => {
                quote!((*#runtime::base::<#newtype, #base>(&#name)))
            }
            (_, Passing::Copied | Passing::Borrowed) => quote!(#name),
        };
        let plain = match scalar.value_type(self.schema) {
            ValueType::Integer(_) => quote!(#runtime::integer(#value)),
            ValueType::Float => quote!(#runtime::float(#value)),
            ValueType::Bool => quote!(#runtime::boolean(#value)),
            ValueType::Uuid => quote!(#runtime::uuid(#value)),
            ValueType::Duration(unit) => {
                let millis = unit.millis();
                quote!(#runtime::integer(#runtime::whole_units(#value, #millis)))
            }
            ValueType::Ip => quote!(#runtime::ip(#value)),
            ValueType::Enum(_) => quote!(#value.as_str().as_bytes()),
            ValueType::Text => quote!(#value.as_bytes()),
            ValueType::Bytes => value.clone(),
        };
        let Scalar::Field(id) = scalar else { return plain };
        match &self.schema[id].kind {
            FieldKind::Integer(Integer { pad: pad @ 1.., .. }) => quote!(#runtime::padded(#value, #pad)),
            FieldKind::Escaped { separator } => quote!(#runtime::escaped(#value, #separator)),
            FieldKind::Str(field) => {
                let (rules, name) = (
                    self.str_rules(field),
                    field_name.unwrap_or_else(|| self.schema[id].name.value.to_token_stream()),
                );
                quote!(#runtime::StrRules::check(const { &#rules }, #name, #value)?)
            }
            FieldKind::Integer(_)
            | FieldKind::Uuid
            | FieldKind::Ip
            | FieldKind::Enum { .. }
            | FieldKind::Raw => plain,
        }
    }

    fn str_rules(&self, StrField { chars, min_len, max_len, reserved }: &StrField) -> TokenStream {
        let (runtime, ascii, reserved) = (&self.runtime, chars.ascii, self.words(reserved));
        let ranges = chars.beyond_ascii.iter().map(|(first, last)| quote!((#first, #last)));
        let max_len = max_len.map_or(quote!(#runtime::None), |max| quote!(#runtime::Some(#max)));
        quote!(#runtime::StrRules { ascii: #ascii, beyond_ascii: &[#(#ranges),*], min_len: #min_len, max_len: #max_len, reserved: #reserved })
    }

    fn words(&self, words: &[Cow<'_, str>]) -> TokenStream {
        let runtime = &self.runtime;
        quote!(const { &[#(#runtime::Cow::Borrowed(#words)),*] })
    }

    /// A constant that describes the field to the runtime's parser.
    pub(super) fn format(&self, id: FieldId) -> TokenStream {
        let format = match &self.schema[id].kind {
            FieldKind::Integer(Integer { max, signed, pad }) => {
                quote!(Integer { max: #max, signed: #signed, pad: #pad })
            }
            FieldKind::Uuid => quote!(Uuid),
            FieldKind::Ip => quote!(Ip),
            FieldKind::Enum { values } => {
                let values = self.words(values);
                quote!(OneOf(#values))
            }
            FieldKind::Str(field) => {
                let rules = self.str_rules(field);
                quote!(Str(#rules))
            }
            FieldKind::Escaped { separator } => quote!(Escaped { separator: #separator }),
            FieldKind::Raw => quote!(Raw),
        };
        let runtime = &self.runtime;
        quote!(const { &#runtime::Format::#format })
    }

    /// The type of a stored value.
    pub(super) fn owned_type(&self, scalar: Scalar) -> TokenStream {
        let runtime = &self.runtime;
        match (self.base_type(scalar), scalar.value_type(self.schema)) {
            ((_, Passing::Wrapped { newtype, .. }), _) => newtype,
            (_, ValueType::Text) => quote!(#runtime::String),
            (_, ValueType::Bytes) => quote!(#runtime::Vec<::core::primitive::u8>),
            ((base, _), _) => base,
        }
    }

    /// The type that `parse` gives for a field.
    pub(super) fn parsed_type(&self, field: Scalar) -> TokenStream {
        let runtime = &self.runtime;
        let is_escaped =
            matches!(field, Scalar::Field(id) if matches!(self.schema[id].kind, FieldKind::Escaped { .. }));
        match self.base_type(field) {
            (_, Passing::Wrapped { newtype, .. }) => newtype,
            (_, Passing::Borrowed) if is_escaped => quote!(#runtime::String),
            (base, Passing::Borrowed) => quote!(&'key #base),
            (base, Passing::Copied) => base,
        }
    }

    /// The expression that reads a field from `bytes`.
    pub(super) fn decoded(&self, id: FieldId, bytes: TokenStream) -> TokenStream {
        let (runtime, (base, passing), value) =
            (&self.runtime, self.base_type(Scalar::Field(id)), hygienic_ident("value"));
        let read = match self.schema[id].kind {
            FieldKind::Str(_) => quote!(#runtime::read_str(#bytes)?),
            FieldKind::Raw => bytes,
            FieldKind::Escaped { .. } => quote!(#runtime::unescape(#bytes)?),
            FieldKind::Enum { .. } => {
                quote!(*::core::iter::Iterator::find(&mut #base::ALL.iter(), |#value| #value.as_str().as_bytes() == #bytes)?)
            }
            FieldKind::Integer(_) | FieldKind::Uuid | FieldKind::Ip => {
                quote!(#runtime::read::<#base>(#bytes)?)
            }
        };
        match passing {
            Passing::Wrapped { newtype, .. } => quote!(#runtime::from_base::<#newtype, #base>(&#read)),
            Passing::Copied | Passing::Borrowed => read,
        }
    }
}

/// `lower` has made sure that `text` is identifiers with `::` between them.
pub(super) fn path(text: &str) -> TokenStream {
    let segments = text.split("::").map(|segment| (!segment.is_empty()).then(|| ident(segment)));
    quote!(#(#segments)::*)
}
