//! Crates outside the checkout that depend on keyschema, in the ways that users do.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tempfile::TempDir;
use test_servers::{Cluster, Product, Server};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

const SCHEMA: &str = r#"
[fields]
user_id = { type = "u64", rust = "crate::UserId" }
device = "str"
region = { type = "enum", values = ["eu", "us"] }

[keys]
name = { pattern = "user:{<user_id>}:name", type = "string", ttl = "1h" }
seen = { pattern = "user:{<user_id>}:seen:<region>:<device>", type = "string", per_tag = 9 }
string = "string"
option = "option"
result = "result"

[groups.user]
keys = ["name", "seen"]
"#;
const SCRIPT: &str = "[scripts.peek]\nfile = 'peek.lua'\ngroup = 'user'\nkeys = ['name']\n";
const KEYS: &str = "pub mod keys { keyschema::include_schema!(\"keys.toml\"); }\n#[derive(keyschema::KeyField)]\npub struct UserId(pub u64);\n";

/// The profile that the workspace gives its dependencies.
const QUICK_BUILDS: [(&str, &str); 6] = [
    ("CARGO_INCREMENTAL", "0"),
    ("CARGO_PROFILE_DEV_DEBUG", "0"),
    ("CARGO_PROFILE_DEV_DEBUG_ASSERTIONS", "false"),
    ("CARGO_PROFILE_DEV_OVERFLOW_CHECKS", "false"),
    ("CARGO_PROFILE_DEV_CODEGEN_UNITS", "1"),
    ("CARGO_PROFILE_DEV_BUILD_OVERRIDE_CODEGEN_UNITS", "1"),
];
/// As the README adds it. With other features, it and its dependencies would be compiled again.
const CLIENT: &str = "redis = '1'";

/// A folder outside the checkout. All share one target folder, and so take turns.
struct Outside {
    folder: TempDir,
    _turn: MutexGuard<'static, ()>,
}

type Outcome = Result<String, String>;

fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(text) } else { Err(text) }
}

#[track_caller]
fn succeeds(outcome: Outcome) -> String {
    outcome.unwrap_or_else(|text| panic!("{text}"))
}

fn target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("consumers")
}

impl Outside {
    fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let this =
            Self { folder: tempfile::Builder::new().prefix("a consumer ").tempdir().unwrap(), _turn: turn };
        // The versions that the checkout has built already.
        this.write("Cargo.lock", &fs::read_to_string(format!("{ROOT}/Cargo.lock")).unwrap());
        this
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn package(&self, dependencies: &str, file: &str, code: &str) {
        self.write(
            "Cargo.toml",
            &format!("[package]\nname = 'consumer'\nedition = '2021'\n[dependencies]\n{dependencies}"),
        );
        self.write("keys.toml", SCHEMA);
        self.write("peek.lua", "return redis.call('GET', KEYS[1])");
        self.write(file, code);
    }

    fn cargo(&self, args: &[&str]) -> Outcome {
        let mut cargo = Command::new(env!("CARGO"));
        run(cargo
            .args(args)
            .current_dir(self.path(""))
            .env("CARGO_TARGET_DIR", target())
            // A dependency that the workspace has built with the same features is not built again.
            .env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join(".."))
            .envs(QUICK_BUILDS)
            .env("CARGO_TERM_COLOR", "never"))
    }
}

fn by_path(features: &str) -> String {
    format!("{{ path = {ROOT:?}, features = [{features}] }}")
}

/// A repository of the working tree as it is, so that changes are tested before they are committed.
fn git_url() -> String {
    let repository = target().join("keyschema.git");
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "commit.gpgsign=false",
        ]);
        succeeds(run(git.args(args).current_dir(ROOT).env("GIT_DIR", &repository).env("GIT_WORK_TREE", ROOT)))
    };
    fs::create_dir_all(&repository).unwrap();
    git(&["init", "--quiet"]);
    git(&["add", "--all"]);
    git(&["commit", "--quiet", "--allow-empty", "--message", "The working tree"]);
    format!("file://{}", repository.display())
}

#[test]
#[ignore = "slow, and needs a Redis server: run scripts/test"]
fn a_git_dependency_runs_on_a_cluster_until_a_key_loses_its_tag() {
    let (outside, cluster) = (Outside::new(), Cluster::start(&[]));
    let main = r#"
        fn main() -> Result<(), Box<dyn std::error::Error>> {
            let con = &mut keyschema::redis::connect(std::env::args().nth(1).unwrap())?;
            let user = keys::User::new(UserId(7));
            keyschema::redis::atomic!(SETEX(user.name(), 60, "Lin"), INCR(user.seen(keys::Region::Eu, "phone")?)).exec(con)?;
            println!("{} is {}", user.name(), user.peek().invoke::<String>(con)?);
            Ok(())
        }"#;
    outside.package(
        &format!("keyschema = {{ git = {:?}, features = ['redis', 'lua'] }}\n{CLIENT}", git_url()),
        "src/main.rs",
        &format!("{KEYS}{main}"),
    );
    let schema = format!("{SCHEMA}{SCRIPT}");
    outside.write("keys.toml", &schema);
    assert_eq!(
        succeeds(outside.cargo(&["run", "--quiet", "--", &cluster.nodes[0].url()])),
        "user:{7}:name is Lin\n"
    );

    // From here on only the schema and the script change.
    outside.write("peek.lua", "return redis.call('GET', 'elsewhere')");
    assert!(outside.cargo(&["build"]).unwrap_err().contains("[script-cross-slot]"));
    outside.write("peek.lua", "return 1");
    outside.write("keys.toml", &schema.replace(", per_tag = 9", ""));
    let warned = succeeds(outside.cargo(&["build"]));
    assert!(warned.contains("warning: ") && warned.contains("[oversized-tag]"), "{warned}");

    outside.write("keys.toml", &schema.replace("user:{<user_id>}:seen", "user:<user_id>:seen"));
    let error = outside.cargo(&["build"]).unwrap_err();
    for expected in [
        "[missing-tag] `seen` has no hash tag",
        "keys.toml:9:20",
        r#"as "user:{<user_id>}:seen:<region>:<device>""#,
        "due to 1 previous error",
    ] {
        assert!(error.contains(expected), "{expected}\n{error}");
    }
}

#[test]
#[ignore = "slow: run scripts/test"]
fn the_packages_build_and_the_command_line_installs() {
    let outside = Outside::new();
    let names = [
        "keyschema",
        "keyschema-runtime",
        "keyschema-compiler",
        "keyschema-macros",
        "keyschema-server",
        "keyschema-triage",
        "keyschema-migrate",
        "keyschema-cli",
    ];
    let manifest = format!("{ROOT}/Cargo.toml");
    let packages = names.iter().flat_map(|name| ["--package", name]);
    succeeds(
        outside.cargo(
            &["package", "--no-verify", "--allow-dirty", "--manifest-path", &manifest]
                .into_iter()
                .chain(packages)
                .collect::<Vec<_>>(),
        ),
    );
    let unpacked = |name: &str| outside.path(&format!("{name}-{}", env!("CARGO_PKG_VERSION")));
    for name in names {
        let archive = target().join(format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION")));
        // With fresh times, since cargo tells by them what to build again.
        succeeds(run(Command::new("tar").arg("-xmzf").arg(archive).current_dir(outside.path(""))));
        assert!(unpacked(name).join("LICENSE-MIT").is_file(), "{name}");
    }
    let patches: String =
        names[..7].iter().map(|name| format!("{name}.path = {:?}\n", unpacked(name))).collect();
    outside.write(".cargo/config.toml", &format!("[patch.crates-io]\n{patches}"));

    let main = "fn main() { print!(\"{:?}\", keys::User::new(UserId(7)).peek().keys().len()); }";
    outside.package(
        &format!("keyschema = {{ version = '0.1', features = ['redis', 'lua'] }}\n{CLIENT}"),
        "src/main.rs",
        &format!("{KEYS}{main}"),
    );
    outside.write("keys.toml", &format!("{SCHEMA}{SCRIPT}"));
    assert_eq!(succeeds(outside.cargo(&["run", "--quiet"])), "1");

    succeeds(outside.cargo(&[
        "install",
        "--debug",
        "--root",
        "installed",
        "--path",
        unpacked("keyschema-cli").to_str().unwrap(),
    ]));
    let checked = run(Command::new(outside.path("installed/bin/keyschema"))
        .arg("check")
        .arg(outside.path("keys.toml")));
    assert_eq!(succeeds(checked), "1 schema checked: no findings\n");
}

#[test]
#[ignore = "slow: run scripts/test"]
fn a_renamed_crate_is_quiet_under_strict_lints() {
    let outside = Outside::new();
    let code = r#"
        //! Strict.
        #![forbid(unsafe_code, missing_docs, unused, unreachable_pub, rust_2018_idioms, nonstandard_style, unused_qualifications, unused_results)]
        #![forbid(missing_debug_implementations, missing_copy_implementations, trivial_casts, single_use_lifetimes)]
        #![deny(warnings, clippy::all, clippy::pedantic, clippy::nursery, clippy::unwrap_used, clippy::indexing_slicing, clippy::shadow_reuse)]

        /// Public, so that every item must be documented.
        pub mod keys {
            ks::include_schema!("keys.toml");
        }

        #[no_implicit_prelude]
        mod mostly_unused {
            ::ks::include_schema!("keys.toml");

            #[allow(clippy::redundant_pub_crate)]
            pub(crate) fn call() -> ::ks::redis::Transaction {
                ::ks::redis::atomic!(INCR(String::key()))
            }
        }

        /// An id.
        #[derive(Clone, Copy, Debug, ks::KeyField)]
        pub struct UserId(u64);

        /// # Errors
        /// For a bad device.
        pub fn calls(user: &keys::User, devices: &[&str], value: u8) -> Result<(ks::redis::Transaction, u16), ks::KeyError> {
            let transaction = ks::redis::atomic!(
                MGET(user.name(), for device in devices { user.seen(keys::Region::Eu, device)? }),
                SET(user.name(), value + 1).ignore(),
                MSET(user.name(), UserId(1)),
                SETEX(user.name(), Some((1, value))),
            );
            drop(mostly_unused::call());
            Ok((transaction, mostly_unused::String::key().slot()))
        }"#;
    outside.package(
        &format!("ks = {{ package = 'keyschema', path = {ROOT:?}, features = ['redis', 'lua'] }}"),
        "src/lib.rs",
        code,
    );
    let many = "args = [{ field = 'device', many = true }]\n";
    outside.write("keys.toml", &format!("{SCHEMA}hot = 'spread'\n{SCRIPT}{many}"));
    for args in [&["clippy", "--quiet"][..], &["doc", "--quiet", "--no-deps", "--document-private-items"]] {
        assert_eq!(succeeds(outside.cargo(args)), "");
    }
}

#[test]
#[ignore = "slow: run scripts/test"]
fn each_feature_works_alone_and_brings_only_its_own() {
    let outside = Outside::new();
    // A second panic handler is an error, so this builds only if nothing links `std`.
    let no_std = "#[panic_handler] fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }";
    let heavy = ["redis", "tokio", "fred", "full_moon", "uuid", "serde", "serde_json"];
    for (feature, more_schema, code, crates) in [
        ("", "", no_std, &[][..]),
        ("'uuid'", "[fields.token]\ntype = 'uuid'\n[keys.session]\npattern = 's:<token>'", no_std, &["uuid"]),
        ("'lua'", SCRIPT, no_std, &["full_moon"]),
        (
            "'redis-sync'",
            "",
            "pub fn f() { let _ = keyschema::redis::command!(GET(keys::String::key())); }",
            &["redis"],
        ),
        ("'redis'", "", "pub use keyschema::redis::get_many_async;", &["redis", "tokio"]),
        (
            "'fred'",
            "",
            "pub fn f() { let _ = keyschema::fred::atomic!(INCR(keys::String::key())); }",
            &["tokio", "fred"],
        ),
        (
            "'json'",
            "[keys.doc]\npattern = 'doc'\ntype = 'string'\nvalue = { json = 'u8' }",
            no_std,
            &["serde_json"],
        ),
        ("'serde'", "", no_std, &[]),
    ] {
        outside.package(
            &format!("keyschema = {}", by_path(feature)),
            "src/lib.rs",
            &format!("#![no_std]\n{KEYS}{code}"),
        );
        outside.write("keys.toml", &format!("{SCHEMA}{more_schema}"));
        assert_eq!(succeeds(outside.cargo(&["check", "--quiet"])), "", "{feature}");
        let tree = succeeds(outside.cargo(&["tree", "--prefix", "none"]));
        let found: Vec<_> = heavy.into_iter().filter(|name| tree.contains(&format!("\n{name} v"))).collect();
        assert_eq!(found, crates, "{feature}");

        if !more_schema.is_empty() {
            outside.write(
                "Cargo.toml",
                &fs::read_to_string(outside.path("Cargo.toml")).unwrap().replace(feature, ""),
            );
            let error = outside.cargo(&["check"]).unwrap_err();
            assert!(
                error.contains(&format!("needs keyschema's feature `{}`", feature.trim_matches('\'')))
                    && error.contains("1 previous error"),
                "{error}"
            );
        }
    }
}

#[test]
#[ignore = "slow: run scripts/test"]
fn services_of_a_workspace_share_one_schema_crate() {
    let outside = Outside::new();
    let member = |name: &str, dependencies: &str| {
        outside.write(
            &format!("{name}/Cargo.toml"),
            &format!("[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n{dependencies}"),
        )
    };
    outside.write("Cargo.toml", &format!("[workspace]\nresolver = '3'\nmembers = ['schema', 'api', 'report']\n[workspace.dependencies]\nkeyschema = {}", by_path("")));
    member("schema", "keyschema.workspace = true");
    outside.write("schema/keys.toml", SCHEMA);
    outside.write("schema/src/lib.rs", KEYS);
    // Only one service has a client, and the other does not even name keyschema.
    member(
        "api",
        &format!(
            "schema.path = '../schema'\nkeyschema = {{ workspace = true, features = ['redis', 'lua'] }}\n{CLIENT}"
        ),
    );
    let api = "let user = schema::keys::User::new(schema::UserId(1));
        print!(\"{}\", keyschema::redis::command!(SET(user.name(), schema::UserId(2), \"EX\", 3)).args_iter().count());";
    outside.write("api/src/main.rs", &format!("fn main() {{ {api} }}"));
    member("report", "schema.path = '../schema'");
    outside.write(
        "report/src/main.rs",
        "fn main() { print!(\"{}\", schema::keys::Name::key(schema::UserId(1))); }",
    );
    assert_eq!(
        ["api", "report"].map(|name| succeeds(outside.cargo(&["run", "--quiet", "--package", name]))),
        ["5", "user:{1}:name"]
    );
}

#[test]
#[ignore = "slow, and needs a Redis server: run scripts/test"]
fn the_walkthrough_runs_and_breaks_as_it_says() {
    let (outside, node) = (Outside::new(), Server::cluster_of_one(Product::Chosen, &[]));
    let page = fs::read_to_string(format!("{ROOT}/docs/walkthrough.md")).unwrap();
    let block =
        |language| page.split_once(&format!("```{language}\n")).unwrap().1.split("```").next().unwrap();
    let files = [("keys.toml", block("toml")), ("spend.lua", block("lua")), ("src/main.rs", block("rust"))];
    outside.package(&format!("keyschema = {}\n{CLIENT}", by_path("'redis', 'lua'")), "src/main.rs", "");
    files.iter().for_each(|(name, text)| outside.write(name, text));
    assert_eq!(succeeds(outside.cargo(&["run", "--quiet", "--", &node.url()])), "paid: true, left: 380\n");

    let rows = Vec::from_iter(page.lines().filter(|line| line.starts_with("| `")));
    assert_eq!(rows.len(), 4);
    for row in rows {
        let [name, right, wrong, words] = Vec::from_iter(row.split('`').skip(1).step_by(2))[..] else {
            panic!("{row}")
        };
        let (_, text) = files.iter().find(|(known, _)| *known == name).unwrap();
        outside.write(name, &text.replace(right, wrong));
        let error = outside.cargo(&["build"]).unwrap_err();
        assert!(error.contains(words), "{error}");
        outside.write(name, text);
    }
}
