//! The compiler behind `keyschema`'s macros and command line. It is released in step with those two,
//! and has no stable API of its own.
//!
//! Data flows one way. Each layer uses only those declared above it here, which a test enforces.

mod limits;
pub mod text;
mod words;

mod diagnostic;

mod syntax;

mod model;

mod lower;

pub mod analysis;

mod rules;

mod api;

pub mod emit;

#[cfg(feature = "reports")]
pub mod diff;

#[cfg(feature = "reports")]
pub mod fixing;

use std::path::PathBuf;

pub use analysis::Description;
pub use api::KEPT_IN_GROUPS;
pub use diagnostic::{Diagnostic, ExampleKey, Fix, Level, Location, Risk, RuleId, Source, Style};
use lower::Scripts;
pub use lower::is_valid_name;
pub use model::{Family, RedisType, Schema, Ttl};
pub use rules::{Checked, Rule, RuleExample};
pub use syntax::may_be_schema;

/// The result of checking some schema files.
#[derive(Debug)]
pub struct Outcome {
    schemas: Option<Vec<Checked>>,
    /// Sorted by file and position.
    pub diagnostics: Vec<Diagnostic>,
    /// Every file on disk that the schemas name.
    pub script_paths: Vec<PathBuf>,
    sources: Vec<std::sync::Arc<Source>>,
}

impl Outcome {
    /// The schemas, if none has an error.
    pub fn schemas(&self) -> Option<&[Checked]> {
        self.schemas.as_deref()
    }

    /// The types that the schemas would define. For a schema with errors this is a best guess.
    pub fn declared_types(&self) -> Vec<String> {
        self.sources.iter().flat_map(|source| api::type_names(syntax::declared_in(source))).collect()
    }
}

/// Runs every rule on `sources`. Those that name one keyspace are also checked against each other.
pub fn check(sources: impl IntoIterator<Item = Source>) -> Outcome {
    // Without the feature `lua`, a script is an error whatever its file holds.
    let scripts = if cfg!(feature = "lua") { Scripts::Read } else { Scripts::Skip };
    let mut diagnostics = Vec::new();
    let schemas: Vec<_> = sources.into_iter().map(|source| read(source, scripts, &mut diagnostics)).collect();
    let sources = schemas.iter().map(|schema| schema.source.clone()).collect();
    let script_paths = schemas
        .iter()
        .flat_map(|schema| {
            schema.scripts.iter().filter_map(|script| schema.source.path_of(&script.file.value))
        })
        .collect();
    let schemas = rules::check(schemas, &mut diagnostics);
    sort(&mut diagnostics);
    Outcome { schemas, diagnostics, script_paths, sources }
}

/// Reads a schema without judging its layout or opening its scripts, to learn which keys it describes.
///
/// # Errors
/// The file's `invalid-schema` errors.
pub fn describe(source: Source) -> Result<Description, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let schema = read(source, Scripts::Skip, &mut errors);
    sort(&mut errors);
    if errors.is_empty() { Ok(schema) } else { Err(errors) }
}

/// As much of `source` as is valid. The rest gives `invalid-schema` errors.
fn read(source: Source, scripts: Scripts, errors: &mut Vec<Diagnostic>) -> Description {
    let (schema, found) = lower::lower(source, scripts);
    let schema = Description::new(schema);
    let room = limits::ERRORS.saturating_sub(found.len());
    errors.extend(found);
    errors.extend(rules::fields_without_values(&schema).chain(api::name_clashes(&schema)).take(room));
    schema
}

fn sort(diagnostics: &mut [Diagnostic]) {
    diagnostics.sort_by(|a, b| {
        (a.location().file(), a.location().span).cmp(&(b.location().file(), b.location().span))
    });
}
