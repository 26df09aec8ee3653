//! What a key holds.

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
