//! What a key holds, as the JSON formats and the key reference show it.

use std::fmt;

use serde::Serialize;

use crate::model::{Content, Schema};

/// A family's `value`, spelt as in a schema.
#[derive(Serialize)]
pub struct Held<'a> {
    #[serde(flatten)]
    source: Source<'a>,
    #[serde(skip)]
    words: String,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Source<'a> {
    Type(&'a str),
    Field(&'a str),
    Json(&'a str),
    Key(Vec<&'a str>),
}

impl<'a> Held<'a> {
    pub(crate) fn new(schema: &'a Schema, content: &'a Content) -> Self {
        let source = match content {
            Content::Plain(plain) => Source::Type(plain.name()),
            Content::Field(id) => Source::Field(&schema[*id].name.value),
            Content::Json(path) => Source::Json(path),
            Content::Key(families) => Source::Key(families.iter().map(|&id| schema[id].name()).collect()),
        };
        Self { source, words: schema.describe(content) }
    }
}

impl fmt::Display for Held<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words)
    }
}
