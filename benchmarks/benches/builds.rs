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
    const TURNS: usize = 11;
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

    fn cargo(&self, args: &[&str], is_incremental: bool) -> String {
        let output = Command::new(env!("CARGO"))
            .args(args)
            .current_dir(self.0.path())
            .env("CARGO_INCREMENTAL", if is_incremental { "1" } else { "0" })
            .env("CARGO_TARGET_DIR", self.0.path().join("target"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn dependency_count(&self) -> usize {
        let tree = self.cargo(&["tree", "--prefix", "none", "--no-dedupe"], false);
        tree.lines().collect::<BTreeSet<_>>().len() - 1
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.0.path().join(file), text).unwrap();
    }

    fn seconds_to_build(&self, code: &str) -> f64 {
        self.write("lib.rs", code);
        seconds(|| drop(self.cargo(&["build"], false)))
    }

    /// Each call changes a number in a function after `code`.
    fn seconds_to_check_an_edit(&self, code: &str) -> f64 {
        self.write("lib.rs", &format!("{code}pub fn edited() -> u64 {{ {} }}\n", fastrand::u64(..)));
        seconds(|| drop(self.cargo(&["check"], true)))
    }
}

/// The features that keyschema turns on, so that cargo looks over as many crates on both sides.
const CLIENT: &str = "redis = { version = '1', default-features = false, features = ['cluster', 'connection-manager', 'tokio-comp'] }";
const INCLUDE: &str = "keyschema::include_schema!(\"keys.toml\");\n";

fn keyschema_with(features: &str) -> String {
    format!("keyschema = {{ path = {ROOT:?}, features = [{features}] }}")
}

fn main() {
    let with_client = format!("{}\n{CLIENT}", keyschema_with("'redis', 'lua'"));
    let (typed, plain) = (Service::new("service", &with_client, ""), Service::new("service", CLIENT, ""));
    let Workload { schema, typed_calls, functions, calls_by_hand } = Workload::new(1000);
    let [typed_apart, _keys] = Service::with_keys_apart(&with_client, &schema, INCLUDE);
    let [plain_apart, _functions] = Service::with_keys_apart(CLIENT, "", &functions);
    let apart = [(&typed_apart, typed_calls), (&plain_apart, calls_by_hand)];
    let apart = apart.map(|(service, calls)| (service, format!("use keys::*; {calls}")));
    let together = |families| {
        let Workload { schema, typed_calls, functions, calls_by_hand } = Workload::new(families);
        typed.write("keys.toml", &schema);
        [(&typed, format!("{INCLUDE}{typed_calls}")), (&plain, functions + &calls_by_hand)]
    };

    println!("| Service | `cargo check` after an edit | By hand | Ratio |\n|---|---|---|---|");
    compare_edits("100 families, 50 call sites", &together(100));
    compare_edits("1,000 families, 500 call sites", &together(1000));
    compare_edits("the same, with the keys in another crate", &apart);

    println!(
        "\n| What is rebuilt | Crates | Cold build | Rebuild | By hand | Ratio |\n|---|---|---|---|---|---|"
    );
    let alone = [Service::new("service", &keyschema_with(""), &schema), Service::new("service", "", "")];
    compare_builds("keys alone", &[(&alone[0], INCLUDE.to_owned()), (&alone[1], functions)]);
    compare_builds("keys and call sites", &together(1000));
    compare_builds("call sites, with the keys in another crate", &apart);

    let large_schema = Workload::new(10_000).schema;
    let [small, large] = medians(|| seconds_to_check(&schema), || seconds_to_check(&large_schema));
    println!(
        "\nall rules: 1,000 families {:.1} ms, 10,000 families {:.1} ms, {:.1} times as long",
        small * 1e3,
        large * 1e3,
        large / small
    );
}

/// A service with keyschema and one without, each with its code.
type Sides<'a> = [(&'a Service, String); 2];

fn compare_edits(row: &str, sides: &Sides<'_>) {
    let [typed, plain] = sides.each_ref().map(|(service, code)| {
        // The first run fills the incremental cache.
        service.seconds_to_check_an_edit(code);
        || service.seconds_to_check_an_edit(code)
    });
    let [check, by_hand] = medians(typed, plain);
    println!("| {row} | {check:.2} s | {by_hand:.2} s | {:.1}× |", check / by_hand);
}

fn compare_builds(row: &str, [(typed, typed_code), (plain, plain_code)]: &Sides<'_>) {
    let (crates, cold) = (typed.dependency_count(), typed.seconds_to_build(""));
    let [rebuild, by_hand] =
        medians(|| typed.seconds_to_build(typed_code), || plain.seconds_to_build(plain_code));
    let ratio = rebuild / by_hand;
    println!("| {row} | {crates} | {cold:.1} s | {rebuild:.2} s | {by_hand:.2} s | {ratio:.1}× |");
}
