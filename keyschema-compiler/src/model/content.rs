//! What a key holds, and what a script returns.

use super::{ArgType, FamilyId, FieldId, Schema};

/// The type of a stored value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Plain(ArgType),
    /// A value of the field's type, neither padded nor escaped.
    Field(FieldId),
    /// JSON of the Rust type with this path.
    Json(String),
    /// The name of a key of one of these families.
    Key(Vec<FamilyId>),
}

/// The type of a script's reply.
#[derive(Debug)]
pub(crate) struct Returns {
    /// Several are a tuple.
    pub parts: Vec<Content>,
    pub many: bool,
    pub optional: bool,
}

impl Returns {
    /// In words, with each part as `spell` gives it.
    pub fn describe(&self, spell: impl Fn(&Content) -> String) -> String {
        let parts = Vec::from_iter(self.parts.iter().map(spell)).join(", ");
        let item = if self.parts.len() == 1 { parts } else { format!("({parts})") };
        format!(
            "{}{item}{}",
            if self.many { "list of " } else { "" },
            if self.optional { ", or nil" } else { "" }
        )
    }
}

impl Schema {
    /// `content` in words: "u64", "field user_id".
    pub(crate) fn describe(&self, content: &Content) -> String {
        match content {
            Content::Plain(plain) => plain.name().to_owned(),
            Content::Field(id) => format!("field {}", self[*id].name.value),
            Content::Json(path) => format!("JSON of {path}"),
            Content::Key(families) => {
                format!("key of {}", Vec::from_iter(families.iter().map(|&id| self[id].name())).join(" or "))
            }
        }
    }
}
