//! The fixes that rules propose. A fix and its help text are made from the same data, so they agree.

use crate::{
    diagnostic::{Diagnostic, Fix, Risk},
    model::{Family, Schema},
    text::toml_string,
};

/// "write the pattern of `a` as …"
pub(super) fn pattern_in_words(family: &Family, pattern: &str) -> String {
    format!("write the pattern of `{}` as {}", family.name(), toml_string(pattern))
}

pub(super) fn new_pattern(schema: &Schema, family: &Family, pattern: &str) -> Fix {
    Fix {
        location: schema.at(family.pattern_span),
        replacement: toml_string(pattern),
        risk: Risk::RenamesKeys,
    }
}

impl Diagnostic {
    pub(super) fn propose_pattern(&mut self, schema: &Schema, family: &Family, pattern: &str) -> &mut Self {
        self.propose(pattern_in_words(family, pattern), new_pattern(schema, family, pattern))
    }
}
