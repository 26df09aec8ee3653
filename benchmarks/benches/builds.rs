//! What keyschema adds to a build, and how checking grows with a schema.

mod stats;

use std::{collections::BTreeSet, fmt::Write, fs, path::Path, process::Command, time::Instant};

use keyschema_compiler::Source;
use tempfile::TempDir;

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

/// The median of each side. They take turns, so that a busy spell of the machine slows both.
fn medians(one: impl Fn() -> f64, other: impl Fn() -> f64) -> [f64; 2] {
    const TURNS: usize = 15;
    let times: (Vec<_>, Vec<_>) = (0..TURNS).map(|_| (one(), other())).unzip();
    <[_; 2]>::from(times).map(stats::median)
}

fn seconds_to_check(schema: &str) -> f64 {
    seconds(|| assert!(keyschema_compiler::check([Source::new("keys.toml", schema)]).diagnostics.is_empty()))
}

/// A library crate in a folder of its own.
struct Service(TempDir);

impl Service {
    /// With `None`, it does not depend on keyschema.
    fn new(features: Option<&str>, schema: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, root) = (scratch.path(), Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
        let mut manifest =
            "[package]\nname = 'service'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n".to_owned();
        if let Some(features) = features {
            write!(manifest, "[dependencies.keyschema]\npath = {root:?}\nfeatures = [{features}]").unwrap();
        }
        fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        fs::write(folder.join("keys.toml"), schema).unwrap();
        fs::write(folder.join("lib.rs"), "").unwrap();
        fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
        Self(scratch)
    }

    fn cargo(&self, args: &[&str]) -> String {
        let output = Command::new(env!("CARGO"))
            .args(args)
            .current_dir(self.0.path())
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_TARGET_DIR", self.0.path().join("target"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn dependency_count(&self) -> usize {
        self.cargo(&["tree", "--prefix", "none", "--no-dedupe"]).lines().collect::<BTreeSet<_>>().len() - 1
    }

    fn seconds_to_build(&self, code: &str) -> f64 {
        fs::write(self.0.path().join("lib.rs"), code).unwrap();
        seconds(|| drop(self.cargo(&["build"])))
    }
}

fn main() {
    let ((schema, functions), (large_schema, _)) = (schema_and_functions(1000), schema_and_functions(10_000));
    let [small, large] = medians(|| seconds_to_check(&schema), || seconds_to_check(&large_schema));
    println!(
        "all rules: 1,000 families {:.1} ms, 10,000 families {:.1} ms, {:.1} times as long\n",
        small * 1e3,
        large * 1e3,
        large / small
    );

    let plain = Service::new(None, "");
    println!("| Features | Crates | Cold build | Rebuild | By hand | Ratio |\n|---|---|---|---|---|---|");
    for features in ["", "'redis'", "'redis', 'lua'"] {
        let service = Service::new(Some(features), &schema);
        let (crates, cold) = (service.dependency_count(), service.seconds_to_build(""));
        let [rebuild, by_hand] = medians(
            || service.seconds_to_build("keyschema::include_schema!(\"keys.toml\");"),
            || plain.seconds_to_build(&functions),
        );
        let ratio = rebuild / by_hand;
        println!("| {features} | {crates} | {cold:.1} s | {rebuild:.2} s | {by_hand:.2} s | {ratio:.1}× |");
    }
}
