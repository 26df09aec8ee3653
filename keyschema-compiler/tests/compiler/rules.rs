//! Each rule's own examples, the cases from bug reports, and levels and waivers.

use keyschema_compiler::{Level, Rule, RuleExample, Source, check};

use crate::{diagnostics, rendered, rules_in};

#[test]
fn each_bad_example_breaks_its_rule_alone_and_each_good_one_none() {
    let rules_of = |example: &RuleExample| {
        let source = Source::new("keys.toml", example.toml)
            .with_neighbour("script.lua", example.lua.unwrap_or_default());
        check([source]).diagnostics.iter().map(|found| found.rule.name()).collect::<Vec<_>>()
    };
    // `tests/ui/dropped_ttl.rs` has the examples that are calls.
    for rule in Rule::all().filter(|rule| rule.bad.rust.is_none()) {
        assert_eq!(rules_of(&rule.bad), [rule.id.name()]);
        assert_eq!(rules_of(&rule.good), [""; 0], "{}", rule.id.name());
    }
}

/// The first line of each case names a rule that must be reported, or says "no error".
#[test]
fn cases_get_their_verdicts() {
    let cases: Vec<_> =
        std::fs::read_dir("tests/cases").unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(cases.len(), 12);
    for case in cases {
        let text = std::fs::read_to_string(&case).unwrap();
        let expected = text.lines().next().unwrap().strip_prefix("# expect: ").unwrap();
        let found = diagnostics(&text);
        let mut errors = found.iter().filter(|found| found.level == Level::Error);
        assert!(errors.all(|error| error.rule.name() == expected), "{}", rendered(&found));
        assert!(
            expected == "no error" || found.iter().any(|found| found.rule.name() == expected),
            "{case:?}"
        );
    }
}

const FIELDS: &str = "[fields]\nid = 'u64'\nother = 'u64'\nblob = 'raw'\nmaybe = { type = 'str', min_len = 0 }\n\
    few = { type = 'u32', cardinality = 16 }\nmany = { type = 'u32', cardinality = 1000 }\nday = { type = 'u32', clock = true }\n";

#[test]
fn verdicts_on_a_group_of_two() {
    for (one, other, settings, expected) in [
        ("'a:{<id>}:<blob>'", "{ pattern = 'b:{<id>}', per_tag = 1 }", "allow.oversized-tag = 'r'", &[][..]),
        ("'<blob>:{<id>}'", "'b:{<id>}:x'", "", &["unstable-tag"]),
        ("'a:{<maybe>}'", "'b:{<maybe>}'", "", &["unstable-tag"]),
        ("'a:{x<maybe>}'", "'b:{x<maybe>}'", "", &[]),
        ("'a:{<id>}'", "'b:{<other>}'", "", &["tag-mismatch"]),
        ("'a:{<id>}'", "'b:{}<id>'", "", &["missing-tag", "malformed-tag"]),
        ("'a:{<id>}'", "'b:{<id>'", "", &["missing-tag", "malformed-tag"]),
        ("'a:{<id>}'", "'b:{<id>}:{x}'", "", &["malformed-tag"]),
        ("'a:{<id>}'", "'b:<id>'", "colocate = false", &["unneeded-tag"]),
        ("'<id>'", "'b:{<id>}'", "hot = 'spread'", &["missing-tag"]),
        ("'{rank}:7d'", "'{rank}:30d'", "", &[]),
        ("'{rank}:a:<few>'", "'{rank}:b:<few>'", "", &["constant-tag"]),
        ("'{rank}:a:<few>'", "'{rank}:b:<few>'", "allow.constant-tag = 'r'", &[]),
        (
            "{ pattern = '{rank}:a:<few>', allow.constant-tag = 'r' }",
            "'{rank}:b:<few>'",
            "",
            &["constant-tag"],
        ),
        ("'a:{<few>}'", "'b:{<few>}'", "", &[]),
        ("'a:{<few>}'", "{ pattern = 'b:{<few>}:<id>', per_tag = 9 }", "", &["low-cardinality-tag"]),
        ("'a:{<many>}'", "{ pattern = 'b:{<many>}:<id>', per_tag = 9 }", "", &[]),
        ("'a:{<day>}'", "'b:{<day>}'", "", &["clock-tag"]),
        ("'a:{<day>:<id>}'", "'b:{<day>:<id>}'", "", &[]),
        ("'a:{<id>}'", "{ pattern = 'b:{<id>}:<other>', per_tag = 63 }", "", &[]),
        ("'a:{<id>}'", "{ pattern = 'b:{<id>}:<other>', per_tag = 64 }", "", &["oversized-tag"]),
        ("'a:{<id>}'", "'b:{<id>}:<many>'", "[schema]\nmax_keys_per_tag = 1001", &[]),
        ("'a:{<id>}'", "'b:{<id>}:<other>'", "hot = 'spread'", &[]),
        (
            "{ pattern = 'a:{<id>}', ttl = 'none' }",
            "'b:{<id>}'",
            "[rules]\nmissing-ttl = 'error'",
            &["missing-ttl"],
        ),
    ] {
        let schema = format!(
            "{FIELDS}[keys]\none = {one}\nother = {other}\n[groups.both]\nkeys = ['one', 'other']\n{settings}"
        );
        assert_eq!(rules_in(&schema), expected, "{one} {other} {settings}");
    }
}

#[test]
fn levels_are_set_by_name() {
    for (level, expected) in [("error", Some(Level::Error)), ("warning", Some(Level::Warning)), ("off", None)]
    {
        let checked = check([Source::new(
            "s",
            format!("{FIELDS}[rules]\nunneeded-tag = '{level}'\n[keys]\na = '{{<id>}}'"),
        )]);
        assert_eq!(checked.diagnostics.first().map(|found| found.level), expected);
        assert_eq!(checked.schemas().is_some(), level != "error");
    }
}

#[test]
fn a_tag_shared_by_19_keys_is_reported_once() {
    for (pattern, rule) in [
        ("{all}:<id>", "constant-tag"),
        ("{<blob>}", "unstable-tag"),
        ("{{<id>}}", "malformed-tag"),
        ("<id>", "missing-tag"),
        ("{<day>}", "clock-tag"),
    ] {
        let keys: String = (0..19).map(|number| format!("k{number} = 'k{number}:{pattern}'\n")).collect();
        let names: Vec<_> = (0..19).map(|number| format!("'k{number}'")).collect();
        let groups: String =
            ["g", "h"].map(|group| format!("[groups.{group}]\nkeys = [{}]\n", names.join(", "))).concat();
        assert_eq!(rules_in(&format!("{FIELDS}[keys]\n{keys}{groups}")), [rule]);
    }
}

#[test]
fn the_load_estimate_is_in_the_message() {
    let found = diagnostics(&format!(
        "{FIELDS}[keys]\na = {{ pattern = '{{<few>}}:<id>', per_tag = 2 }}\n[groups.g]\nkeys = ['a']"
    ));
    assert!(
        found[0].notes[0]
            .contains("1.31 times the mean load on 3 nodes, 2.50 times on 10, and 12.5 times on 100"),
        "{}",
        rendered(&found)
    );
}
