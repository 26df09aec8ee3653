//! How values appear in Rust: their types, their encoding, their decoding.

use std::borrow::Cow;

use super::{Writer, list, optional, tuple};
use crate::{
    api::{ParamType, Scalar, ValueType, type_name},
    model::{FieldId, FieldKind, Integer, StrField},
};

/// How a caller hands over a value.
enum Passing<'a> {
    Copied,
    /// By reference, since its type is unsized.
    Borrowed,
    /// Inside this newtype.
    Wrapped {
        newtype: &'a str,
        is_unsized: bool,
    },
}

impl Writer<'_> {
    /// The type that the schema gives `scalar`, and how it is passed.
    fn base_type(&self, scalar: Scalar) -> (String, Passing<'_>) {
        let (base, is_unsized) = match scalar.value_type(self.schema) {
            ValueType::Integer(name) => (name.to_owned(), false),
            ValueType::Float => ("f64".to_owned(), false),
            ValueType::Bool => ("bool".to_owned(), false),
            ValueType::Uuid => ("__keyschema::Uuid".to_owned(), false),
            ValueType::Duration(_) => ("::core::time::Duration".to_owned(), false),
            ValueType::Ip => ("::core::net::IpAddr".to_owned(), false),
            ValueType::Enum(id) => (type_name(&self.schema[id].name.value), false),
            ValueType::Text => ("str".to_owned(), true),
            ValueType::Bytes => ("[u8]".to_owned(), true),
        };
        let passing = match scalar.newtype(self.schema) {
            Some(newtype) => Passing::Wrapped { newtype, is_unsized },
            None if is_unsized => Passing::Borrowed,
            None => Passing::Copied,
        };
        (base, passing)
    }

    pub(super) fn param_type(&self, of: &ParamType) -> String {
        let borrowing = |owned: &str| format!("impl ::core::borrow::Borrow<{owned}>");
        match of {
            ParamType::One(scalar) => match self.base_type(*scalar) {
                (base, Passing::Copied) => base,
                (base, Passing::Borrowed) => format!("&{base}"),
                (_, Passing::Wrapped { newtype, .. }) => borrowing(newtype),
            },
            ParamType::Choice(name) => name.clone(),
            ParamType::Many(parts) => {
                let item = tuple(parts.iter().map(|(_, scalar)| match self.base_type(*scalar) {
                    (base, Passing::Copied) => borrowing(&base),
                    (base, Passing::Borrowed) => format!("impl ::core::convert::AsRef<{base}>"),
                    (_, Passing::Wrapped { newtype, .. }) => borrowing(newtype),
                }));
                format!("impl ::core::iter::IntoIterator<Item = {item}>")
            }
        }
    }

    /// Statements that turn `name`, a part of an item of a `many` parameter, into its encoded value.
    pub(super) fn encode_item(&self, scalar: Scalar, name: &str) -> String {
        let unwrap = match self.base_type(scalar) {
            (base, Passing::Copied) => {
                format!("let {name} = *::core::borrow::Borrow::<{base}>::borrow(&{name});")
            }
            (base, Passing::Borrowed) => {
                format!("let {name} = ::core::convert::AsRef::<{base}>::as_ref(&{name});")
            }
            (_, Passing::Wrapped { .. }) => String::new(),
        };
        format!("{unwrap} let {name} = {};", self.encoded(scalar, name, None))
    }

    /// An expression that dereferences to the bytes of the parameter `name`. An error names the field by
    /// the expression `field_name`, or else by its own name.
    pub(super) fn encoded(&self, scalar: Scalar, name: &str, field_name: Option<String>) -> String {
        let value = match self.base_type(scalar) {
            (base, Passing::Wrapped { newtype, is_unsized }) => {
                let inner = format!("__keyschema::base::<{newtype}, {base}>(&{name})");
                if is_unsized { inner } else { format!("(*{inner})") }
            }
            (_, Passing::Copied | Passing::Borrowed) => name.to_owned(),
        };
        let plain = match scalar.value_type(self.schema) {
            ValueType::Integer(_) => format!("__keyschema::integer({value})"),
            ValueType::Float => format!("__keyschema::float({value})"),
            ValueType::Bool => format!("__keyschema::boolean({value})"),
            ValueType::Uuid => format!("__keyschema::uuid({value})"),
            ValueType::Duration(unit) => {
                format!("__keyschema::integer(__keyschema::whole_units({value}, {}))", unit.millis())
            }
            ValueType::Ip => format!("__keyschema::ip({value})"),
            ValueType::Enum(_) => format!("{value}.as_str().as_bytes()"),
            ValueType::Text => format!("{value}.as_bytes()"),
            ValueType::Bytes => value.clone(),
        };
        let Scalar::Field(id) = scalar else { return plain };
        match &self.schema[id].kind {
            FieldKind::Integer(Integer { pad: pad @ 1.., .. }) => {
                format!("__keyschema::padded({value}, {pad})")
            }
            FieldKind::Escaped { separator } => format!("__keyschema::escaped({value}, {separator})"),
            FieldKind::Str(field) => {
                let name = field_name.unwrap_or_else(|| format!("{:?}", self.schema[id].name.value));
                format!("__keyschema::StrRules::check(const {{ &{} }}, {name}, {value})?", str_rules(field))
            }
            FieldKind::Integer(_)
            | FieldKind::Uuid
            | FieldKind::Ip
            | FieldKind::Enum { .. }
            | FieldKind::Raw => plain,
        }
    }

    /// A constant that describes the field to the runtime's parser.
    pub(super) fn format(&self, id: FieldId) -> String {
        let format = match &self.schema[id].kind {
            FieldKind::Integer(Integer { max, signed, pad }) => {
                format!("Integer {{ max: {max}, signed: {signed}, pad: {pad} }}")
            }
            FieldKind::Uuid => "Uuid".to_owned(),
            FieldKind::Ip => "Ip".to_owned(),
            FieldKind::Enum { values } => format!("OneOf({})", words(values)),
            FieldKind::Str(field) => format!("Str({})", str_rules(field)),
            FieldKind::Escaped { separator } => format!("Escaped {{ separator: {separator} }}"),
            FieldKind::Raw => "Raw".to_owned(),
        };
        format!("const {{ &__keyschema::Format::{format} }}")
    }

    /// The type of a stored value.
    pub(super) fn owned_type(&self, scalar: Scalar) -> String {
        match (self.base_type(scalar), scalar.value_type(self.schema)) {
            ((_, Passing::Wrapped { newtype, .. }), _) => newtype.to_owned(),
            (_, ValueType::Text) => "__keyschema::String".to_owned(),
            (_, ValueType::Bytes) => "__keyschema::Vec<u8>".to_owned(),
            ((base, _), _) => base,
        }
    }

    /// The type that `parse` gives for a field. `lifetime` is the key's, and may be left out.
    pub(super) fn parsed_type(&self, field: Scalar, lifetime: &str) -> String {
        let is_escaped =
            matches!(field, Scalar::Field(id) if matches!(self.schema[id].kind, FieldKind::Escaped { .. }));
        match self.base_type(field) {
            (_, Passing::Wrapped { newtype, .. }) => newtype.to_owned(),
            (_, Passing::Borrowed) if is_escaped => "__keyschema::String".to_owned(),
            (base, Passing::Borrowed) => format!("&{lifetime}{base}"),
            (base, Passing::Copied) => base,
        }
    }

    /// The expression that reads a field from `bytes`.
    pub(super) fn decoded(&self, id: FieldId, bytes: String) -> String {
        let (base, passing) = self.base_type(Scalar::Field(id));
        let read = match self.schema[id].kind {
            FieldKind::Str(_) => format!("__keyschema::read_str({bytes})?"),
            FieldKind::Raw => bytes,
            FieldKind::Escaped { .. } => format!("__keyschema::unescape({bytes})?"),
            FieldKind::Enum { .. } => {
                format!(
                    "*::core::iter::Iterator::find(&mut {base}::ALL.iter(), |value| value.as_str().as_bytes() == {bytes})?"
                )
            }
            FieldKind::Integer(_) | FieldKind::Uuid | FieldKind::Ip => {
                format!("__keyschema::read::<{base}>({bytes})?")
            }
        };
        match passing {
            Passing::Wrapped { newtype, .. } => {
                format!("__keyschema::from_base::<{newtype}, {base}>(&{read})")
            }
            Passing::Copied | Passing::Borrowed => read,
        }
    }
}

fn str_rules(StrField { chars, min_len, max_len, reserved }: &StrField) -> String {
    let (ascii, ranges) = (chars.ascii, &chars.beyond_ascii);
    let (max_len, reserved) = (optional(*max_len), words(reserved));
    format!(
        "__keyschema::StrRules {{ ascii: {ascii}, beyond_ascii: &{ranges:?}, min_len: {min_len}, max_len: {max_len}, reserved: {reserved} }}"
    )
}

fn words(words: &[Cow<'_, str>]) -> String {
    format!(
        "const {{ &[{}] }}",
        list(words.iter().map(|word| format!("__keyschema::Cow::Borrowed({word:?})")))
    )
}
