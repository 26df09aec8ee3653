//! `check --fix`.

use std::fs::read_to_string;

use crate::{Folder, keyschema};

const BEFORE: &str = "\u{feff}# Ours.
[fields]
id   = 'u64'   # aligned
name = 'str'

[keys]
name = 'user:{<id>}:name'
age  = 'user:<id>:age' # no tag yet
job  = { pattern = 'job:<nme>', tll = '1h' }
meta = 'job:meta'

[groups.user]
  keys = ['name', 'age']
";

#[test]
fn fixes_keep_the_layout_and_rename_keys_only_on_request() {
    for line_end in ["\n", "\r\n"] {
        let (folder, before) = (Folder::new(), BEFORE.replace('\n', line_end));
        let path = folder.write("keys.toml", &before);
        let out = keyschema(&["check", &path, "--fix"]).exits(1).out;
        assert!(
            ["tll is now ttl (a guess", "now refuses some values", "--rename-keys makes them"]
                .iter()
                .all(|words| out.contains(words)),
            "{out}"
        );
        let fixed = before
            .replace("<nme>", "<name>")
            .replace("tll", "ttl")
            .replace("= 'str'", "= { type = 'str', not = [\"meta\"] }");
        assert_eq!(read_to_string(&path).unwrap(), fixed);

        let out = keyschema(&["check", &path, "--fix", "--rename-keys"]).exits(0).out;
        assert!(out.contains("this renames keys"), "{out}");
        assert_eq!(read_to_string(&path).unwrap(), fixed.replace("'user:<id>:age'", "\"user:{<id>}:age\""));
        assert_eq!(
            keyschema(&["check", &path, "--fix", "--format", "json"]).exits(0).json()["fixed"],
            serde_json::json!([])
        );
    }
    keyschema(&["check", "schemas", "--rename-keys"]).exits(2);
}

#[test]
fn the_fixes_in_json_give_the_same_file() {
    let folder = Folder::new();
    let mut text =
        "# é\nfields.id = 'u64'\nkeys = { a = 'a:{<id>}', b = 'b:<id>' }\ngroups.both.keys = ['a', 'b']"
            .to_owned();
    let path = folder.write("keys.toml", &text);
    let report = keyschema(&["check", &path, "--fix", "--rename-keys", "--format", "json"]).exits(0).json();
    let fix = &report["fixed"][0]["fixes"][0];
    text.replace_range(
        fix["start"].as_u64().unwrap() as usize..fix["end"].as_u64().unwrap() as usize,
        fix["replacement"].as_str().unwrap(),
    );
    assert_eq!(read_to_string(&path).unwrap(), text);
}

#[test]
fn no_file_changes_unless_all_can() {
    let folder = Folder::new();
    let texts = [BEFORE.to_owned(), format!("{BEFORE}{}", "# more\n".repeat(500))];
    let paths = [folder.write("a.toml", &texts[0]), folder.write("b.toml", &texts[1])];
    let mut limited = std::process::Command::new("sh");
    limited.args([
        "-c",
        "trap '' XFSZ; ulimit -f 2; exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_keyschema"),
        "check",
        "--fix",
        &folder.path(""),
    ]);
    assert!(crate::finish(&mut limited, b"").exits(2).err.contains("cannot write"));
    assert_eq!(paths.map(|path| read_to_string(path).unwrap()), texts);
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn groups_that_want_different_tags_for_one_key_do_not_make_it_go_round() {
    let schema = "fields = { a = 'u64', b = 'u64' }\nkeys = { x = 'x:{<a>}', y = 'y:{<b>}', z = 'z:<a>:<b>' }\ngroups = { one.keys = ['x', 'z'], two.keys = ['y', 'z'] }";
    let folder = Folder::new();
    let out =
        keyschema(&["check", &folder.write("keys.toml", schema), "--fix", "--rename-keys"]).exits(1).out;
    assert!(out.matches("fixed [").count() <= 2, "{out}");
}

#[test]
fn a_fix_that_would_break_the_file_or_takes_a_decision_is_not_made() {
    let folder = Folder::new();
    for (before, after) in [
        ("keys.a = { pattern = 'a', ttl = '1m', tll = '2m' }", None),
        (
            "keys.a = { pattern = 'a', tll = '1m', tttl = '2m' }",
            Some("keys.a = { pattern = 'a', ttl = '1m', tttl = '2m' }"),
        ),
        (
            "fields = { id = 'u64', x = 'u64' }\nkeys = { a = 'a:{<id>}', b = 'b:{<x>}' }\ngroups.g.keys = ['a', 'b']",
            None,
        ),
        ("fields.id = 'u46'\nkeys.a = 'a:<id>'", Some("fields.id = 'u64'\nkeys.a = 'a:<id>'")),
    ] {
        let path = folder.write("keys.toml", before);
        keyschema(&["check", &path, "--fix", "--rename-keys"]);
        assert_eq!(read_to_string(path).unwrap(), after.unwrap_or(before));
    }
}
