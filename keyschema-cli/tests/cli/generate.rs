//! `generate` as a command. What it writes is run in `with_tools::generated`.

use crate::{Folder, keyschema};

#[test]
fn the_committed_files_are_fresh_and_a_stale_one_fails() {
    for (language, package, file) in [
        ("java", "example", "examples/spring/src/main/java/example/Keys.java"),
        ("go", "keys", "tests/languages/clients/keys/keys.go"),
        ("typescript", "keys", "tests/languages/clients/keys.ts"),
        ("python", "keys", "tests/languages/clients/keys.py"),
    ] {
        let check = |schema| {
            let package = if matches!(language, "java" | "go") { &["--package", package][..] } else { &[] };
            keyschema(
                &[&["generate", schema, "--lang", language, "--out", file, "--check"], package].concat(),
            )
        };
        assert_eq!(check("schemas/shop.toml").status, 0, "{file} is stale: run scripts/regenerate");
        check("schemas/asynq.toml").exits(1);
    }
}

#[test]
fn nothing_is_written_for_a_broken_schema_or_a_bad_name() {
    let folder = Folder::new();
    let (out, broken) = (
        folder.write("Keys.java", "old"),
        folder.write("keys.toml", "keys = { a = 'a', b = 'b' }\ngroups.g.keys = ['a', 'b']"),
    );
    assert!(
        keyschema(&["generate", &broken, "--lang", "java", "--out", &out])
            .exits(1)
            .err
            .contains("missing-tag")
    );
    keyschema(&["generate", "schemas/shop.toml", "--lang", "java", "--package", "a.class", "--out", &out])
        .exits(2);
    for name in ["my-keys.java", "String.java"] {
        keyschema(&["generate", "schemas/shop.toml", "--lang", "java", "--out", &folder.path(name)]).exits(2);
    }
    assert_eq!(std::fs::read_to_string(out).unwrap(), "old");
}

#[test]
fn a_package_is_an_error_where_it_means_nothing() {
    for language in ["typescript", "python"] {
        let run =
            keyschema(&["generate", "schemas/shop.toml", "--lang", language, "--package", "shop"]).exits(2);
        assert!(run.err.contains("--package is for Java and Go") && run.out.is_empty());
    }
}
