//! Generated code, compiled and run.

mod bytes_and_prefixes;
mod cases;
mod clients;
mod conformance;
mod drivers;
mod names;
mod typed_ids;

use std::process::Command;

use super::languages;
use crate::{Folder, finish, keyschema};

/// Runs a shell command in `folder`, with the tools of `tests/languages` at hand, and gives its output.
#[track_caller]
fn shell(folder: &str, script: &str) -> String {
    let path = format!(
        "{}:{}:{}",
        languages("node_modules/.bin"),
        languages(".venv/bin"),
        std::env::var("PATH").unwrap()
    );
    finish(
        Command::new("bash")
            .args(["-ec", script])
            .current_dir(folder)
            .env("PATH", path)
            .env("ROOT", languages("../..")),
        b"",
    )
    .exits(0)
    .out
}

/// Writes the code for `schema` in each language, as the module `name`.
fn generate(schema: &str, folder: &Folder, name: &str) {
    generate_with(schema, folder, name, &[]);
}

fn generate_with(schema: &str, folder: &Folder, name: &str, options: &[&str]) {
    folder.write("go.mod", "module generated\ngo 1.21\n");
    let files = [
        format!("{}.java", name.to_uppercase()),
        format!("{name}/keys.go"),
        format!("{name}.ts"),
        format!("{name}_keys.py"),
    ];
    for (language, file) in ["java", "go", "typescript", "python"].into_iter().zip(files) {
        let package = if language == "go" { &["--package", name][..] } else { &[] };
        keyschema(
            &[&["generate", schema, "--lang", language, "--out", &folder.path(&file)], package, options]
                .concat(),
        )
        .exits(0);
    }
}

/// Each language's compiler and linter must have nothing to say of the generated files.
fn assert_quiet(folder: &Folder) {
    let said = shell(
        &folder.path(""),
        "exec 2>&1; javac --release 17 -encoding US-ASCII -Xlint:all -d classes *.java; gofmt -d .; go vet ./...
         tsc --strict --noEmit --target es2020 --lib es2020 --noUncheckedIndexedAccess *.ts
         ruff check --quiet --no-cache --target-version py310 .; mypy --strict --python-version 3.10 --no-error-summary *.py",
    );
    assert_eq!(said, "");
}
