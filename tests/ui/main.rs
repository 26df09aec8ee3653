//! Compile errors, as users read them. After a change: `TRYBUILD=overwrite cargo test --test ui`,
//! and read the difference.

use std::{fs, path::Path};

#[test]
fn compile_errors() {
    // trybuild compiles each case in a crate of its own, where schema paths must lead somewhere.
    let schemas = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../tests/trybuild/keyschema");
    fs::create_dir_all(&schemas).unwrap();
    let cases = trybuild::TestCases::new();
    for entry in fs::read_dir("tests/ui").unwrap().map(Result::unwrap) {
        match entry.path().extension().and_then(|extension| extension.to_str()) {
            Some("toml" | "lua") => drop(fs::copy(entry.path(), schemas.join(entry.file_name())).unwrap()),
            Some("rs") if entry.file_name() != "main.rs" => cases.compile_fail(entry.path()),
            _ => {}
        }
    }
}
