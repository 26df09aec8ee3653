//! What keyschema adds to a build, and how checking grows with a schema.

mod stats;

use std::{collections::BTreeSet, fmt::Write, fs, path::Path, process::Command, time::Instant};

use keyschema_compiler::Source;
use tempfile::TempDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// A service, written once with keyschema and once by hand.
#[derive(Default)]
struct Workload {
    schema: String,
    typed_calls: String,
    /// A `format!` function for each family.
    functions: String,
    calls_by_hand: String,
}

impl Workload {
    /// Each entity has four families, three of them in a group, and two call sites: a transaction and a
    /// command. It also has a field of its own, which for every other entity is a checked `str`.
    fn new(families: usize) -> Self {
        let (mut fields, mut keys, mut groups, mut all) =
            (String::new(), String::new(), String::new(), Self::default());
        for number in 0..families / 4 {
            let (e, group) = (format!("e{number}"), format!("E{number}"));
            let (field, rust, tried) =
                if number % 2 == 0 { ("u64", "u64", "") } else { ("str", "&str", "?") };
            writeln!(fields, "{e}_id = '{field}'").unwrap();
            for part in ["name", "state", "log", "index"] {
                let [open, close] = if part == "index" { ["", ""] } else { ["{", "}"] };
                writeln!(
                    keys,
                    "{e}_{part} = {{ pattern = '{e}:{open}<{e}_id>{close}:{part}', type = 'hash' }}"
                )
                .unwrap();
                let format = format!("{e}:{open}{open}{{id}}{close}{close}:{part}");
                writeln!(all.functions, "pub fn {e}_{part}(id: {rust}) -> String {{ format!({format:?}) }}")
                    .unwrap();
            }
            writeln!(groups, "{e}.keys = ['{e}_name', '{e}_state', '{e}_log']").unwrap();
            let site = |name: &str, output: &str, body: &str| {
                format!(
                    "pub fn {name}_{e}(con: &mut redis::Connection, id: {rust}, value: &str) -> Result<{output}, Box<dyn std::error::Error>> {{ {body} }}\n"
                )
            };
            all.typed_calls += &site("save", "()", &format!(
                "let group = {group}::new(id){tried};
                Ok(keyschema::redis::atomic!(HSET(group.{e}_name(), \"a\", value), HINCRBY(group.{e}_state(), \"b\", 1)).exec(con)?)"));
            all.calls_by_hand += &site(
                "save",
                "()",
                &format!(
                    "Ok(redis::pipe().atomic().hset({e}_name(id), \"a\", value).hincr({e}_state(id), \"b\", 1).exec(con)?)"
                ),
            );
            all.typed_calls += &site(
                "load",
                "String",
                &format!(
                    "Ok(keyschema::redis::command!(HGET({group}Index::key(id){tried}, value)).query(con)?)"
                ),
            );
            all.calls_by_hand += &site(
                "load",
                "String",
                &format!("Ok(redis::cmd(\"HGET\").arg({e}_index(id)).arg(value).query(con)?)"),
            );
        }
        all.schema =
            format!("schema.max_keys_per_tag = 10000\n[fields]\n{fields}[keys]\n{keys}[groups]\n{groups}");
        all
    }
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The median of each side. They take turns, so that a busy spell of the machine slows both.
fn medians(one: impl Fn() -> f64, other: impl Fn() -> f64) -> [f64; 2] {
    const TURNS: usize = 7;
    let times: (Vec<_>, Vec<_>) = (0..TURNS).map(|_| (one(), other())).unzip();
    <[_; 2]>::from(times).map(stats::median)
}

fn seconds_to_check(schema: &str) -> f64 {
    seconds(|| assert!(keyschema_compiler::check([Source::new("keys.toml", schema)]).diagnostics.is_empty()))
}

/// A library crate in a folder of its own.
struct Service(TempDir);

impl Service {
    fn new(name: &str, dependencies: &str, schema: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, root) = (scratch.path(), Path::new(ROOT));
        let manifest = format!(
            "[package]\nname = '{name}'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[dependencies]\n{dependencies}"
        );
        fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        fs::write(folder.join("keys.toml"), schema).unwrap();
        fs::write(folder.join("lib.rs"), "").unwrap();
        fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
        Self(scratch)
    }

    /// A service that takes `keys`, the code for its keys, from a crate of their own.
    fn with_keys_apart(dependencies: &str, schema: &str, keys: &str) -> [Self; 2] {
        let library = Self::new("keys", dependencies, schema);
        fs::write(library.0.path().join("lib.rs"), keys).unwrap();
        [Self::new("service", &format!("{dependencies}\nkeys.path = {:?}", library.0.path()), ""), library]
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
    let (Workload { schema, typed_calls, functions, calls_by_hand }, large_schema) =
        (Workload::new(1000), Workload::new(10_000).schema);
    let [small, large] = medians(|| seconds_to_check(&schema), || seconds_to_check(&large_schema));
    println!(
        "all rules: 1,000 families {:.1} ms, 10,000 families {:.1} ms, {:.1} times as long\n",
        small * 1e3,
        large * 1e3,
        large / small
    );

    let client = "redis = { version = '1', default-features = false }";
    let keyschema = |features: &str| format!("keyschema = {{ path = {ROOT:?}, features = [{features}] }}");
    let with_client = format!("{}\n{client}", keyschema("'redis', 'lua'"));
    let include = "keyschema::include_schema!(\"keys.toml\");";
    println!("| Service | Crates | Cold build | Rebuild | By hand | Ratio |\n|---|---|---|---|---|---|");
    compare(
        "keys alone",
        (&Service::new("service", &keyschema(""), &schema), include),
        (&Service::new("service", "", ""), &functions),
    );
    compare(
        "keys and call sites",
        (&Service::new("service", &with_client, &schema), &format!("{include}{typed_calls}")),
        (&Service::new("service", client, ""), &format!("{functions}{calls_by_hand}")),
    );
    let [typed, _keys] = Service::with_keys_apart(&with_client, &schema, include);
    let [plain, _functions] = Service::with_keys_apart(client, "", &functions);
    compare(
        "call sites, with the keys in another crate",
        (&typed, &format!("use keys::*; {typed_calls}")),
        (&plain, &format!("use keys::*; {calls_by_hand}")),
    );
}

/// Prints a row of the table, for two services and their code.
fn compare(row: &str, (typed, typed_code): (&Service, &str), (plain, plain_code): (&Service, &str)) {
    let (crates, cold) = (typed.dependency_count(), typed.seconds_to_build(""));
    let [rebuild, by_hand] =
        medians(|| typed.seconds_to_build(typed_code), || plain.seconds_to_build(plain_code));
    let ratio = rebuild / by_hand;
    println!("| {row} | {crates} | {cold:.1} s | {rebuild:.2} s | {by_hand:.2} s | {ratio:.1}× |");
}
