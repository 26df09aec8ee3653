//! `key-collision` and `ambiguous-key`.

use std::collections::BTreeSet;

use keyschema_compiler::{Source, check};

use crate::{TestAtom, TestField, all_keys, diagnostics, field_table, rendered, rules_in, spell};

/// Small enough to list every value.
const FIELDS: [TestField; 5] = [
    ("short", r#"{ type = "str", chars = "a1", max_len = 2 }"#, &["a", "1", "aa", "a1", "1a", "11"]),
    (
        "maybe",
        r#"{ type = "str", chars = "a:", min_len = 0, max_len = 2, not = ["a", "a:"] }"#,
        &["", ":", "aa", ":a", "::"],
    ),
    ("pair", r#"{ type = "str", chars = "1é", min_len = 2, max_len = 3 }"#, &["11", "111", "é", "1é", "é1"]),
    ("kind", r#"{ type = "enum", values = { p = "a", q = "a1", r = ":1" } }"#, &["a", "a1", ":1"]),
    ("one", r#"{ type = "enum", values = { only = "1" } }"#, &["1"]),
];

#[test]
fn agree_with_brute_force() {
    let mut rng = fastrand::Rng::with_seed(10);
    let (mut collisions, mut ambiguities) = (0, 0);
    for _ in 0..3000 {
        let patterns = [(); 2].map(|()| {
            let piece = |rng: &mut fastrand::Rng| match rng.usize(..9) {
                index @ 0..5 => TestAtom::Field(index),
                index => TestAtom::Text(["a", "1", ":", "é"][index - 5]),
            };
            (0..rng.usize(1..5)).map(|_| piece(&mut rng)).collect::<Vec<_>>()
        });
        let [one, other] = patterns.each_ref().map(|pattern| spell(pattern, &FIELDS));
        let found = diagnostics(&format!("{}[keys]\nx = '{one}'\ny = '{other}'", field_table(&FIELDS)));
        let context = || format!("{one} {other}\n{}", rendered(&found));
        let example = |rule: &str, line: Option<usize>| {
            let found = found.iter().find(|found| {
                found.rule.name() == rule && line.is_none_or(|line| found.location().line() == line)
            })?;
            Some(
                String::from_utf8(
                    found.examples.first().unwrap_or_else(|| panic!("{}", context())).0.clone(),
                )
                .unwrap(),
            )
        };

        let keys = patterns
            .each_ref()
            .map(|pattern| all_keys(pattern, &FIELDS).into_iter().map(|(key, _)| key).collect::<Vec<_>>());
        let sets = keys.each_ref().map(|keys| keys.iter().collect::<BTreeSet<_>>());
        match example("key-collision", None) {
            Some(key) => assert!(sets.iter().all(|set| set.contains(&key)), "{}", context()),
            None => assert!(sets[0].is_disjoint(&sets[1]), "{}", context()),
        }
        for side in 0..2 {
            match example("ambiguous-key", Some(8 + side)) {
                Some(key) => {
                    assert!(keys[side].iter().filter(|other| **other == key).count() > 1, "{}", context())
                }
                None => assert_eq!(keys[side].len(), sets[side].len(), "{}", context()),
            }
        }
        collisions += usize::from(example("key-collision", None).is_some());
        ambiguities += usize::from(example("ambiguous-key", None).is_some());
    }
    assert!(collisions > 200 && ambiguities > 200, "{collisions} {ambiguities}");
}

const REAL_FIELDS: &str = r#"[fields]
small = "u8"
long = "u64"
signed = "i8"
padded = { type = "u16", pad = 3 }
token = "uuid"
address = "ip"
word = "str"
wide = { type = "str", chars = "^{}" }
hex = { type = "str", chars = "0-9a-f", min_len = 32, max_len = 32 }
bounded = { type = "str", max_len = 1000000 }
query = "escaped"
blob = "raw"
"#;

#[test]
fn follow_the_fields_real_languages() {
    for (one, other, shared) in [
        ("<small>", "255", Some("255")),
        ("<small>", "256", None),
        ("<long>", "007", None),
        ("<long>", "18446744073709551616", None),
        ("<signed>", "-128", Some("-128")),
        ("<signed>", "-0", None),
        ("<signed>", "128", None),
        ("<padded>", "07", None),
        ("<padded>", "0100", None),
        ("<padded>", "<small>", Some("111")),
        ("<token>", "<long>", None),
        ("<token>", "<hex>", None),
        ("<long>", "<hex>", None),
        ("<address>", "1:2:3:4:5:6:7:8", Some("1:2:3:4:5:6:7:8")),
        ("<address>", "1:0:0:4:5:6:7:8", None),
        ("<address>", "1.2.3.256", None),
        ("<word>", "a:b", None),
        ("<bounded>", "<bounded>:<bounded>", None),
        ("<wide>", "a:b", Some("a:b")),
        ("<query>", "a%3A", Some("a%3A")),
        ("<query>", "a%3a", None),
        ("<query>", "a%", None),
        ("<blob>", "}", Some("}")),
        ("<word>:<word>", "a:b", None),
        ("<word>:<word>", "long_name:<hex>", None),
        ("<word>:<word>", "<wide>:long_name", Some("long_name:long_name")),
    ] {
        let found = diagnostics(&format!("{REAL_FIELDS}[keys]\none = 'k:{one}'\nother = 'k:{other}'"));
        let keys: Vec<_> = found
            .iter()
            .map(|found| (found.rule.name(), found.examples.first().map(|key| key.0.clone())))
            .collect();
        let expected = shared.map(|key| ("key-collision", Some(format!("k:{key}").into_bytes())));
        assert_eq!(keys, Vec::from_iter(expected), "{one} {other}");
    }
}

#[test]
fn what_cannot_be_decided_is_an_error() {
    let found = diagnostics(&format!("{REAL_FIELDS}[keys]\none = '<word>:<word>'\nother = '<word>:<word>z'"));
    assert!(found.len() == 1 && found[0].message.starts_with("cannot tell"), "{}", rendered(&found));
}

#[test]
fn remedies_are_given_once_and_work() {
    for (field, others, remedy) in [
        ("type = 'str'", "a = 'q:wait'\nb = 'q:active'", r#"not = ["wait", "active"]"#),
        ("type = 'str'", "a = 'q:<id>-lock'", r#"chars = "^:{}-""#),
        ("type = 'str', chars = 'a-z0-9:'", "a = 'q:<id>:lock'", r#"chars = "0-9a-z""#),
    ] {
        let schema = |field: &str| {
            format!("[fields]\nid = 'u64'\njob_id = {{ {field} }}\n[keys]\n{others}\njob = 'q:<job_id>'")
        };
        let found = diagnostics(&schema(field));
        assert!(found.len() == 1 && found[0].help[0].contains(remedy), "{}", rendered(&found));
        assert_eq!(rules_in(&schema(&format!("type = 'str', {remedy}"))), [""; 0]);
    }
}

#[test]
fn channels_waivers_prefixes_and_spread_forms() {
    let fields = "[fields]\nid = 'u64'\nword = 'str'\nenv = 'str'\n";
    for (rest, expected) in [
        ("[keys]\na = 'x'\nb = { pattern = 'x', type = 'channel' }", &[][..]),
        (
            "[keys]\na = { pattern = 'x', type = 'channel' }\nb = { pattern = 'x', type = 'channel' }",
            &["key-collision"],
        ),
        (
            "[keys]\na = 'x'\nb = 'y'\nc = { pattern = '<word>', allow.key-collision = { with = ['a'], reason = 'r' } }",
            &["key-collision"],
        ),
        (
            "[keys]\na = 'x'\nc = { pattern = '<word>', allow.key-collision = { with = ['a'], reason = 'r' } }",
            &[],
        ),
        // These two meet only under different prefixes.
        ("[schema]\nprefix = '<env>'\n[keys]\na = 'ab:<id>'\nb = 'b:<id>'", &[]),
        ("[schema]\nprefix = '<env>:'\n[keys]\na = '<word><env>'", &[]),
        ("[keys]\na = 's:{<id>}:a'\nb = 's:{<id>}:b'\nc = 's:<id>:a'\n[groups.g]\nkeys = ['a', 'b']", &[]),
        (
            "[keys]\na = 's:{<id>}:a'\nb = 's:{<id>}:b'\nc = 's:<id>:a'\n[groups.g]\nkeys = ['a', 'b']\nhot = 'spread'",
            &["key-collision"],
        ),
        ("[keys]\na = 's:{<id>}<word>'\n[groups.g]\nkeys = ['a']\nhot = 'spread'", &["ambiguous-key"]),
    ] {
        assert_eq!(rules_in(&format!("{fields}{rest}")), expected, "{rest}");
    }
}

#[test]
fn files_of_one_keyspace_are_checked_against_each_other() {
    let file = |name, settings: &str, pattern: &str| {
        Source::new(name, format!("[schema]\n{settings}\n[fields]\nid = 'u64'\n[keys]\nkey = '{pattern}'"))
    };
    for (first, second, collides) in [
        ("keyspace = 'a'", "keyspace = 'a'", true),
        ("keyspace = 'a'", "keyspace = 'b'", false),
        ("", "", false),
    ] {
        let found = check([
            file("one.toml", &format!("{first}\nprefix = 'app:'"), "<id>"),
            file("two.toml", second, "app:7"),
        ])
        .diagnostics;
        assert_eq!(found.len(), usize::from(collides));
        assert_eq!(rendered(&found).contains("one.toml") && rendered(&found).contains("two.toml"), collides);
    }
}

/// All pairs of these would pass the search's limit, which counts steps.
#[test]
fn thousands_of_families_are_not_compared_in_pairs() {
    let patterns = ["f#:<id>", "<word>:f#:x", "e:<id>:<word>:f#", "g:<word>_f#_"];
    let keys: String = (0..6000)
        .map(|number| format!("k{number} = '{}'\n", patterns[number % 4].replace('#', &number.to_string())))
        .collect();
    assert_eq!(rules_in(&format!("[fields]\nid = 'u64'\nword = 'str'\n[keys]\n{keys}")), [""; 0]);
}
