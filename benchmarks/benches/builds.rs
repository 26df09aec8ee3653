//! What keyschema adds to a build, and how checking grows with a schema.

use std::{fmt::Write, fs, path::Path, process::Command, time::Instant};

use keyschema_compiler::Source;

/// Three quarters of the families are in groups of three. Half take a checked `str`.
fn schema_and_functions(families: usize) -> (String, String) {
    let (mut keys, mut groups, mut functions) = (String::new(), String::new(), String::new());
    for number in 0..families {
        let (entity, part) = (number / 4, ["name", "state", "log", "index"][number % 4]);
        let (field, rust) = if entity % 2 == 0 { ("id", "u64") } else { ("sku", "&str") };
        let [open, close] = if part == "index" { ["", ""] } else { ["{", "}"] };
        writeln!(
            keys,
            "e{entity}_{part} = {{ pattern = \"e{entity}:{open}<{field}>{close}:{part}\", type = \"hash\" }}"
        )
        .unwrap();
        let format = format!("e{entity}:{open}{open}{{{field}}}{close}{close}:{part}");
        writeln!(functions, "pub fn e{entity}_{part}({field}: {rust}) -> String {{ format!(\"{format}\") }}")
            .unwrap();
        if part == "log" {
            writeln!(groups, "e{entity}.keys = [\"e{entity}_name\", \"e{entity}_state\", \"e{entity}_log\"]")
                .unwrap();
        }
    }
    (
        format!(
            "schema.max_keys_per_tag = 10000\n[fields]\nid = \"u64\"\nsku = \"str\"\n[keys]\n{keys}[groups]\n{groups}"
        ),
        functions,
    )
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn median(runs: usize, mut run: impl FnMut() -> f64) -> f64 {
    *(0..runs).map(|_| run()).collect::<Vec<_>>().select_nth_unstable_by(runs / 2, f64::total_cmp).1
}

fn cargo(folder: &Path, args: &[&str]) -> String {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo
        .args(args)
        .current_dir(folder)
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_TARGET_DIR", folder.join("target"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The number of crates besides its own, the cold build of those, and the rebuild with `code`.
fn build(features: Option<&str>, schema: &str, code: &str) -> (usize, f64, f64) {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, root) = (scratch.path(), Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let dependency = features
        .map(|features| format!("keyschema = {{ path = {root:?}, features = [{features}] }}"))
        .unwrap_or_default();
    fs::write(folder.join("Cargo.toml"), format!("[package]\nname = 'service'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[dependencies]\n{dependency}")).unwrap();
    fs::write(folder.join("keys.toml"), schema).unwrap();
    fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let rebuild = |code: &str| {
        fs::write(folder.join("lib.rs"), code).unwrap();
        seconds(|| drop(cargo(folder, &["build"])))
    };
    fs::write(folder.join("lib.rs"), "").unwrap();
    let tree = cargo(folder, &["tree", "--prefix", "none", "--no-dedupe"]);
    (
        tree.lines().collect::<std::collections::BTreeSet<_>>().len() - 1,
        rebuild(""),
        median(7, || rebuild(code)),
    )
}

fn main() {
    let [small, large] = [1000, 10_000].map(|families| {
        let (schema, _) = schema_and_functions(families);
        median(11, || {
            seconds(|| {
                assert!(keyschema_compiler::check([Source::new("keys.toml", &schema)]).diagnostics.is_empty())
            })
        })
    });
    println!(
        "all rules: 1,000 families {:.1} ms, 10,000 families {:.1} ms, {:.1} times as long\n",
        small * 1e3,
        large * 1e3,
        large / small
    );

    let (schema, functions) = schema_and_functions(1000);
    let (_, _, by_hand) = build(None, "", &functions);
    println!(
        "| features | crates | cold build | rebuild, 1,000 families | beside `format!` ({by_hand:.2} s) |\n|---|---|---|---|---|"
    );
    for features in ["", "'redis'", "'redis', 'lua'"] {
        let (crates, cold, rebuild) =
            build(Some(features), &schema, "keyschema::include_schema!(\"keys.toml\");");
        println!("| {features} | {crates} | {cold:.1} s | {rebuild:.2} s | {:.1}× |", rebuild / by_hand);
    }
}
