//! Tests that need more than Rust and Redis. `scripts/test` skips every module of this name, unless it is
//! given `--all`.

mod advice;
mod crossing;
mod generated;
mod libraries;
mod migrate;
mod moved_libraries;
mod page;

/// A path in the folder that `scripts/languages` fills.
fn languages(path: &str) -> String {
    format!("{}/../tests/languages/{path}", env!("CARGO_MANIFEST_DIR"))
}
