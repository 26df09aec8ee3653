//! `check`, `docs`, `slot`, `explain`, `diff` and `json-schema`.

use std::{fs, process::Stdio};

use serde_json::json;

use crate::{Folder, command, keyschema};

const UNTAGGED: &str = "[fields]\nid = \"u64\"\n\n[keys]\nname = \"user:<id>:name\"\nage = \"user:<id>:age\"\n\n[groups.user]\nkeys = [\"name\", \"age\"]\n";

#[test]
fn the_real_schemas_pass_and_the_committed_docs_are_fresh() {
    assert_eq!(
        keyschema(&["check", "schemas", "schemas/shop.toml", "--deny-warnings"]).exits(0).out,
        "3 schemas checked: no findings\n"
    );
    keyschema(&["docs", "schemas/shop.toml", "--out", "docs/shop-keys.md", "--check"]).exits(0);
    for (args, committed) in
        [(&["explain", "--all"][..], "rules.md"), (&["json-schema"], "keyschema.schema.json")]
    {
        assert!(
            keyschema(args).out == fs::read_to_string(format!("../docs/{committed}")).unwrap(),
            "docs/{committed} is stale: run scripts/regenerate"
        );
    }
}

#[test]
fn the_snippets_for_builds_are_from_the_tested_projects() {
    let manual = fs::read_to_string("../docs/builds.md").unwrap();
    for (language, file) in [
        ("xml", "maven/pom.xml"),
        ("groovy", "gradle/build.gradle"),
        ("json", "npm/package.json"),
        ("python", "pip/setup.py"),
    ] {
        let snippet = manual.split("```").find_map(|part| part.strip_prefix(language)).unwrap();
        let project = fs::read_to_string(format!("../examples/builds/{file}")).unwrap();
        assert!(project.contains(snippet.trim()), "docs/builds.md differs from {file}");
    }
}

#[test]
fn the_readme_shows_the_real_schema_and_error() {
    let (readme, schema) =
        (fs::read_to_string("../README.md").unwrap(), fs::read_to_string("../examples/user.toml").unwrap());
    assert!(readme.contains(&format!("```toml\n{schema}```")));
    let untagged = keyschema_compiler::Source::new(
        "examples/user.toml",
        schema.replace("{<user_id>}:age", "<user_id>:age"),
    );
    let error = keyschema_compiler::check([untagged]).diagnostics[0].render(keyschema_compiler::Style::Rustc);
    assert!(readme.contains(&format!("```text\nerror: {error}\n```")), "{error}");

    let manual = fs::read_to_string("../docs/schema.md").unwrap();
    let first_example = manual.split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
    keyschema(&["check", &Folder::new().write("keys.toml", first_example), "--deny-warnings"]).exits(0);
}

#[test]
fn check_reports_in_three_formats() {
    let folder = Folder::new();
    let path = folder.write("a, b.toml", UNTAGGED);
    folder.write("Cargo.toml", "[package]\nname = 'not a schema'");
    folder.write("target/copy.toml", "broken [");
    assert!(
        keyschema(&["check", &folder.path("")])
            .exits(1)
            .out
            .contains("1 schema checked: 1 error, 0 warnings")
    );

    let report = keyschema(&["check", &path, "--format", "json"]).exits(1).json();
    let found = &report["diagnostics"][0];
    assert_eq!(
        ["rule", "level", "file", "line", "column"].map(|name| found[name].clone()),
        [json!("missing-tag"), json!("error"), json!(path), json!(5), json!(8)]
    );
    assert_eq!(
        found["examples"],
        json!([{"key": "user:1:name", "slot": 12440}, {"key": "user:1:age", "slot": 13180}])
    );

    let annotation = keyschema(&["check", &path, "--format", "github"]).exits(1).out;
    assert!(
        annotation.starts_with("::error file=")
            && annotation.contains("a%2C b.toml,line=5,col=8,title=missing-tag::")
            && annotation.lines().count() == 1,
        "{annotation}"
    );
}

#[test]
fn exit_statuses() {
    let folder = Folder::new();
    let warned = folder.write("warned.toml", "fields.id = 'u64'\nkeys.a = '{<id>}'");
    keyschema(&["check", &warned]).exits(0);
    keyschema(&["check", &warned, "--deny-warnings"]).exits(1);
    let utf16 = folder.write("other/utf16.toml", b"\xff\xfe[\0");
    fs::create_dir(folder.path("empty")).unwrap();
    for (args, cause) in [
        (&["check", "missing.toml"][..], "cannot read missing.toml"),
        (&["check", &utf16], "line 1 is not UTF-8"),
        (&["check", &folder.path("empty")], "there is no schema in"),
        (&["check"], "required"),
        (&["explain", "missing-tags"], "did you mean `missing-tag`?"),
        (&["docs", &warned, "--out", &warned], "would overwrite"),
        (&["diff", &warned, &folder.write("bad.toml", "keys.a = '<id>'")], "there is no field `id`"),
        (&["audit"], "--url"),
    ] {
        let run = keyschema(args).exits(2);
        assert!(run.err.contains(cause), "{}", run.err);
    }
    for name in [
        "check",
        "docs",
        "slot",
        "explain",
        "diff",
        "triage",
        "audit",
        "json-schema",
        "generate",
        "migrate",
        "which",
        "completions",
    ] {
        assert!(
            keyschema(&[name, "--help"]).exits(0).out.contains(&format!("\n  keyschema {name} ")),
            "{name}"
        );
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let script = Folder::new();
    let path = script.write("completions", keyschema(&["completions", "bash"]).exits(0).out);
    let complete = "source \"$0\"; COMP_WORDS=(keyschema migrate --fo) COMP_CWORD=2; _keyschema keyschema --fo migrate; echo \"${COMPREPLY[@]}\"";
    assert_eq!(
        crate::finish(std::process::Command::new("bash").args(["-c", complete, &path]), b"").out,
        "--follow --format\n"
    );
}

#[test]
fn slot_and_explain() {
    assert_eq!(
        keyschema(&["slot", "user:{1}:name", "", "{a}\n\x1b"]).exits(0).out,
        "9842\tuser:{1}:name\n0\t\n15495\t{a}\\x0a\\x1b\n"
    );
    assert_eq!(
        keyschema(&["slot", "a", "--format", "json"]).json(),
        json!({"keys": [{"key": "a", "slot": 15495}]})
    );
    assert_eq!(keyschema(&["explain"]).exits(0).out.lines().count(), 23);
    let text = keyschema(&["explain", "missing-tag"]).exits(0).out;
    assert!(text.contains("user:<user_id>:name") && text.contains("user:{<user_id>}:name"));
}

#[test]
fn docs_are_replaced_whole_or_not_at_all() {
    let folder = Folder::new();
    let (schema, out) = (folder.write("keys.toml", "keys.a = 'a'"), folder.path("KEYS.md"));
    let docs = |more: &[&str]| keyschema(&[&["docs", &schema, "--out", &out], more].concat());
    docs(&["--check"]).exits(1);
    docs(&[]).exits(0);
    let written = fs::read_to_string(&out).unwrap();
    assert_eq!(written, keyschema(&["docs", &schema]).out);
    folder.write("KEYS.md", written.replace('\n', "\r\n"));
    docs(&["--check"]).exits(0);

    folder.write("KEYS.md", &written);
    folder.write("keys.toml", "keys.a = 'b'");
    assert!(docs(&["--check"]).exits(1).err.contains("out of date"));
    folder.write("keys.toml", UNTAGGED);
    docs(&[]).exits(1);

    // With a limit on the size of files, the write fails halfway.
    let mut limited = std::process::Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 2; exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_keyschema"),
        "docs",
        "../schemas",
        "--out",
        &out,
    ]);
    assert!(crate::finish(&mut limited, b"").exits(2).err.contains("cannot write"));
    assert_eq!(fs::read_to_string(&out).unwrap(), written);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_closed_pipe_is_no_error() {
    for args in [
        &["docs", "schemas", "--format", "html"][..],
        &["explain", "--all"],
        &["check", "schemas"],
        &["--help"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command(args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
    }
}

#[test]
fn json_docs_are_the_checked_model() {
    let model = keyschema(&["docs", "schemas/shop.toml", "--format", "json"]).exits(0).json();
    let shop = &model["schemas"][0];
    assert_eq!(
        shop["families"][1],
        json!({
            "name": "item_price", "pattern": "item:{<sku>}:price", "tag": "<sku>", "spread_pattern": null,
            "parts": [{"text": "item:{", "hashed": false}, {"field": "sku", "hashed": true}, {"text": "}:price", "hashed": false}],
            "type": "string", "value": {"type": "u64"}, "ttl": "10m", "ttl_ms": 600_000, "owner": "catalog", "doc": "Price in cents.", "per_tag": null,
            "groups": ["item_card"], "example": {"key": "item:{sku123}:price", "slot": 5949},
        })
    );
    assert_eq!(
        (&shop["fields"][0]["chars"], &shop["groups"][1]["load"]["keys"]),
        (&json!("^:{}"), &json!(100_000))
    );
    assert_eq!(
        shop["scripts"][0]["args"],
        json!([{"name": "user_id", "field": "user_id", "many": false}, {"name": "amount", "type": "u64", "many": false}])
    );
}

#[test]
fn diff_reads_an_old_schema_that_breaks_rules() {
    let folder = Folder::new();
    let (old, new) =
        (folder.write("old.toml", UNTAGGED), folder.write("new.toml", UNTAGGED.replace("<id>", "{<id>}")));
    let text = keyschema(&["diff", &old, &new]).exits(1).out;
    assert!(
        text.starts_with("Strands stored data\n")
            && text.contains("after:  `user:{1}:age` is in slot 9842: the slot moves"),
        "{text}"
    );
    assert_eq!(keyschema(&["diff", &old, &new, "--format", "json"]).json()["changes"][0]["impact"], "data");
    let [one, two] = [("one.toml", "b:{<x>}"), ("two.toml", "b:<x>:{<id>}")].map(|(name, pattern)| {
        folder.write(name, format!("fields = {{ id = 'u64', x = 'u64' }}\nkeys.b = '{pattern}'"))
    });
    assert_eq!(keyschema(&["diff", &one, &two, "--format", "json"]).json()["changes"][0]["slot_moves"], true);
    // As from `git show`: without the scripts beside it.
    let copy = folder.write("copy.toml", fs::read("../schemas/shop.toml").unwrap());
    assert_eq!(
        keyschema(&["diff", &copy, "schemas/shop.toml"]).exits(0).out,
        "no change to keys or generated code\n"
    );
}

#[test]
fn the_json_schema_takes_real_schemas_and_refuses_typos() {
    let validator = jsonschema::validator_for(&keyschema(&["json-schema"]).exits(0).json()).unwrap();
    let is_valid = |text: &str| validator.is_valid(&toml::from_str(text).unwrap());
    for path in
        ["schemas/shop.toml", "schemas/asynq.toml", "schemas/redisson.toml", "tests/frozen/format-1.toml"]
    {
        assert!(is_valid(&fs::read_to_string(format!("../{path}")).unwrap()), "{path}");
    }
    for typo in [
        "feilds.a = 'u8'",
        "fields.a = 'U8'",
        "keys.a.tll = '1m'",
        "keys.a.allow.clock = 'r'",
        "rules.missing-tag = 'off'",
        "groups.g.colocate = 'no'",
    ] {
        assert!(!is_valid(typo), "{typo}");
    }
}

#[test]
fn verbose_logs_on_standard_error_and_changes_no_report() {
    let (quiet, verbose) =
        (keyschema(&["check", "schemas"]).exits(0), keyschema(&["check", "schemas", "--verbose"]).exits(0));
    assert!(quiet.err.is_empty() && verbose.err.contains("shop.toml"), "{}", verbose.err);
    assert_eq!(quiet.out, verbose.out);
}

#[test]
fn options_for_tls_are_refused_beside_a_plain_url() {
    let (url, shop) = (format!("redis://127.0.0.1:{}", test_servers::free_port()), "schemas/shop.toml");
    for (before, after) in
        [(&["audit"][..], &[][..]), (&["triage"], &["--", "true"]), (&["migrate", shop, shop], &[])]
    {
        let err =
            keyschema(&[before, &["--url", &url, "--cacert", "roots.pem"], after].concat()).exits(2).err;
        assert!(err.contains("are for TLS"), "{before:?}: {err}");
    }
}
