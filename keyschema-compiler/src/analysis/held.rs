//! What a key holds and a script returns, as the JSON formats and the key reference show it.

use std::fmt;

use serde::Serialize;

use crate::model::{Content, Returns, Schema};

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

/// A script's `returns`.
#[derive(Serialize)]
pub(crate) struct Returned<'a> {
    parts: Vec<Held<'a>>,
    many: bool,
    optional: bool,
    #[serde(skip)]
    pub words: String,
}

impl<'a> Returned<'a> {
    pub fn new(schema: &'a Schema, returns: &'a Returns) -> Self {
        Self {
            parts: returns.parts.iter().map(|part| Held::new(schema, part)).collect(),
            many: returns.many,
            optional: returns.optional,
            words: returns.describe(|part| schema.describe(part)),
        }
    }
}

impl fmt::Display for Held<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words)
    }
}
