//! What a family's `value` and `ttl` add to its type.

use super::{Writer, byte_string, list};
use crate::{
    api::{Scalar, ValueType, type_name},
    diagnostic::{Level, RuleId},
    model::{Atom, Content, Family, FamilyId, Piece, RedisType, Ttl, fields_of},
};

impl Writer<'_> {
    /// The type from which call sites learn what the schema says of `family`.
    pub(super) fn kind(&self, family: &Family) -> String {
        let word = |word: &str| format!("__keyschema::kind::{word}");
        let mut kind = word(family.redis_type.map_or("unchecked", RedisType::name));
        let is_guarded = family.expires() && self.schema.applies(RuleId::WriteWithoutTtl, family);
        let is_dynamic = family.ttl == Some(Ttl::Dynamic);
        if family.value.is_some() || is_guarded || is_dynamic {
            let level = if is_guarded { self.schema.level(RuleId::WriteWithoutTtl) } else { Level::Off };
            let class = family.value.as_ref().map_or("unchecked", |value| self.class(value));
            let rest = [class, if is_dynamic { "dynamic" } else { "known" }, level.name()].map(word);
            kind = word(&format!("with<{kind}, {}>", list(rest)));
        }
        let mut fields = family.pattern.iter().filter_map(|atom| atom.field()).map(Scalar::Field);
        match fields.any(|field| field.value_type(self.schema) == ValueType::Bytes) {
            true => word(&format!("binary<{kind}>")),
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

    pub(super) fn value_impls(&self, name: &str, content: &Content) -> String {
        let (of_type, read) = (self.content_type(content), self.read_content(content));
        let (family, mut marks) = (format!("__keyschema::ValueFamily<{of_type}>"), String::new());
        let write = match content {
            Content::Plain(_) | Content::Field(_) => "__keyschema::write_plain(value)".to_owned(),
            Content::Json(_) => "__keyschema::write_json(value)".to_owned(),
            Content::Key(families) => {
                if families.len() > 1 {
                    let mark =
                        |&id| format!("impl __keyschema::Names<{}> for {name} {{}}", self.family_type(id));
                    marks.extend(families.iter().map(mark));
                }
                format!(
                    "<Self as {family}>::from_stored(value.as_bytes()).map(|_| ::core::convert::From::from(value.as_bytes()))"
                )
            }
        };
        format!(
            "impl {family} for {name} {{
                fn to_stored(value: &{of_type}) -> __keyschema::Converted<__keyschema::Bytes> {{ {write} }}
                fn from_stored(stored: &[u8]) -> __keyschema::Converted<{of_type}> {{ {read} }}
            }}
            {marks}"
        )
    }

    fn family_type(&self, id: FamilyId) -> String {
        type_name(self.schema[id].name())
    }

    pub(super) fn content_type(&self, content: &Content) -> String {
        match content {
            Content::Plain(plain) => self.owned_type(Scalar::Plain(*plain)),
            Content::Field(id) => self.owned_type(Scalar::Field(*id)),
            Content::Json(path) => path.clone(),
            Content::Key(families) => match families[..] {
                [only] => format!("__keyschema::Key<{}>", self.family_type(only)),
                _ => "__keyschema::AnyKey".to_owned(),
            },
        }
    }

    /// The expression that converts the bytes in the variable `stored`.
    pub(super) fn read_content(&self, content: &Content) -> String {
        let families = match content {
            Content::Plain(_) | Content::Field(_) => return "__keyschema::read_plain(stored)".to_owned(),
            Content::Json(_) => return "__keyschema::read_json(stored)".to_owned(),
            Content::Key(families) => families,
        };
        let erase =
            if families.len() > 1 { ".map(__keyschema::Key::erase)".to_owned() } else { String::new() };
        let attempts = families.iter().map(|&id| {
            let forms = list(self.schema.forms(&self.schema[id]).iter().map(|form| self.parts(form)));
            format!("__keyschema::read_key::<{}>(stored, &[{forms}]){erase}", self.family_type(id))
        });
        attempts.reduce(|earlier, next| format!("{earlier}.or_else(|_| {next})")).unwrap_or_default()
    }

    /// `pattern` for the runtime's parser. Its fields are numbered in the order of `fields_of`.
    pub(super) fn parts(&self, pattern: &[Atom]) -> String {
        let fields = fields_of(pattern);
        let parts = Piece::split(pattern).into_iter().map(|piece| match piece {
            Piece::Text(text) => format!("__keyschema::Text({})", byte_string(&text)),
            Piece::Field(id) => {
                let index = fields.iter().take_while(|&&field| field != id).count();
                format!("__keyschema::Field({index}, {})", self.format(id))
            }
        });
        format!("&[{}]", list(parts))
    }
}
