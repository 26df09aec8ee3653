//! How a schema says what a key holds.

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
