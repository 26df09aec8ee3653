//! The compiler behind `keyschema`'s macros and command line.
//!
//! Data flows one way: text, `syntax`, `model`, `rules`, outputs. This crate is released in step
//! with those two and has no stable API of its own.

#[cfg(feature = "commands")]
pub mod commands;
mod diagnostic;
#[cfg(feature = "reports")]
pub mod diff;
#[cfg(feature = "reports")]
pub mod docs;
mod language;
mod limits;
mod load;
mod lower;
#[cfg(feature = "lua")]
mod lua;
#[cfg(feature = "reports")]
pub mod matcher;
mod model;
mod proof;
mod render;
mod rules;
pub mod rust;
mod source;
mod syntax;
pub mod text;

pub use diagnostic::{Diagnostic, ExampleKey, Level};
pub use lower::is_valid_name;
pub use model::{Family, RedisType, Schema, Ttl};
pub use render::Style;
pub use rules::{RULES, Rule, RuleExample};
pub use source::{Location, Source};
#[cfg(feature = "reports")]
pub use syntax::json_schema;
pub use syntax::may_be_schema;

/// Schemas, and all that the rules found in them.
#[derive(Debug)]
pub struct Checked {
    schemas: Vec<Schema>,
    /// Sorted by file and place.
    pub diagnostics: Vec<Diagnostic>,
}

impl Checked {
    /// The schemas, if none has an error. Outputs are made only from these.
    pub fn schemas(&self) -> Option<&[Schema]> {
        self.diagnostics.iter().all(|diagnostic| diagnostic.level != Level::Error).then_some(&self.schemas)
    }

    /// The Rust types that the schemas would define, as far as broken ones tell.
    pub fn declared_types(&self) -> Vec<String> {
        self.schemas.iter().flat_map(|schema| syntax::declared_types(&schema.source)).collect()
    }

    /// Every file on disk that the schemas name.
    pub fn script_paths(&self) -> impl Iterator<Item = std::path::PathBuf> {
        self.schemas.iter().flat_map(|schema| {
            schema.scripts.iter().filter_map(|script| schema.source.path_of(&script.file.value))
        })
    }
}

/// Runs every rule on `sources`. Those that name one keyspace are also checked against each other.
pub fn check(sources: impl IntoIterator<Item = Source>) -> Checked {
    let (mut schemas, mut diagnostics) = (Vec::new(), Vec::new());
    for source in sources {
        let (mut schema, errors) = lower::lower(source);
        diagnostics.extend(errors);
        rules::check_file(&mut schema, &mut diagnostics);
        schemas.push(schema);
    }
    rules::check_keyspaces(&schemas, &mut diagnostics);
    sort(&mut diagnostics);
    Checked { schemas, diagnostics }
}

/// Reads a schema without judging its layout or opening its scripts, to learn which keys it describes.
///
/// # Errors
/// The file's `invalid-schema` errors.
pub fn load(source: Source) -> Result<Schema, Vec<Diagnostic>> {
    let (schema, mut errors) = lower::lower(source);
    sort(&mut errors);
    if errors.is_empty() { Ok(schema) } else { Err(errors) }
}

fn sort(diagnostics: &mut [Diagnostic]) {
    diagnostics.sort_by(|a, b| {
        (a.location().file(), a.location().span).cmp(&(b.location().file(), b.location().span))
    });
}
