//! How a schema says what a key holds, and what a script returns.

use super::{ArgType, Errors, FromToml, OneOrMany, Value, reader::table};
use crate::diagnostic::At;

table! {
    struct Content or r#type {
        /// A plain type. Here `str` is any text.
        r#type: ArgType,
        /// A field of the schema, or its newtype if it has one.
        field: String,
        /// The path of a Rust type that is stored as JSON.
        json: String,
        /// A family, or a list of several, whose keys are named.
        key: OneOrMany,
    }
}

table! {
    struct Reply or r#type {
        /// A plain type. Here `str` is any text.
        r#type: ArgType,
        /// A field of the schema, or its newtype if it has one.
        field: String,
        /// The path of a Rust type that is returned as JSON.
        json: String,
        /// A family, or a list of several, whose keys are named.
        key: OneOrMany,
        /// A Lua table with one value of each of these types.
        tuple: Vec<At<Content>>,
        /// A Lua table with any number of them.
        many: bool,
        /// The script may return nil or false instead.
        optional: bool,
    }
}

/// A `Reply`, of which an array is short for one with only `tuple`.
pub(crate) struct Returns(pub Reply);

impl FromToml for Returns {
    fn read(value: &Value<'_>, name: &str, errors: &mut Errors) -> Option<Self> {
        Some(Self(match value.get_ref().is_array() {
            true => Reply { tuple: Some(At::read(value, name, errors)?), ..Reply::default() },
            false => Reply::read(value, name, errors)?,
        }))
    }

    #[cfg(feature = "reports")]
    fn json_schema() -> serde_json::Value {
        serde_json::json!({"anyOf": [Reply::json_schema(), Vec::<Content>::json_schema()]})
    }
}
