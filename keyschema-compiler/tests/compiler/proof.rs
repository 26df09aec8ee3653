//! The proof against brute force.

use std::collections::BTreeMap;

use keyschema_runtime::slot;

use crate::{TestAtom, TestField, all_keys, diagnostics, field_table, rendered, rules_in, spell};

const FIELDS: [TestField; 5] = [
    ("id", r#""u8""#, &["1", "2", "30"]),
    ("word", r#""str""#, &["word1", "word2", "p"]),
    ("maybe", r#"{ type = "str", min_len = 0 }"#, &["", "maybe1", "q"]),
    ("blob", r#""raw""#, &["", "blob1", "}", "{a}", "{b}", "{"]),
    ("query", r#""escaped""#, &["%", "%7B", "query1"]),
];
const PROOF_RULES: [&str; 3] = ["missing-tag", "tag-mismatch", "unstable-tag"];

fn pieces(rng: &mut fastrand::Rng, count: std::ops::Range<usize>) -> Vec<TestAtom> {
    let piece = |rng: &mut fastrand::Rng| match rng.usize(..12) {
        index @ 0..5 => TestAtom::Field(index),
        index => TestAtom::Text(["a", "b", ":", ":", "x", "{", "}"][index - 5]),
    };
    (0..rng.usize(count)).map(|_| piece(rng)).collect()
}

/// The fields that a group value would fix: those between the first braces, or else all.
fn hashed_fields(pattern: &[TestAtom]) -> Vec<usize> {
    let open = pattern.iter().position(|piece| *piece == TestAtom::Text("{"));
    let tag = open.and_then(|open| {
        Some(
            &pattern[open + 1..]
                [..pattern[open + 1..].iter().position(|piece| *piece == TestAtom::Text("}"))?],
        )
    });
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(pattern);
    hashed
        .iter()
        .filter_map(|piece| if let TestAtom::Field(index) = piece { Some(*index) } else { None })
        .collect()
}

/// Whether two keys that agree on the fields in `bound` can be in different slots.
fn can_cross(patterns: &[Vec<TestAtom>; 2], bound: &[usize]) -> bool {
    let mut slots = BTreeMap::new();
    patterns.iter().any(|pattern| {
        // Fields of the group value that a pattern lacks can have any value.
        let padded: Vec<_> =
            pattern.iter().copied().chain(bound.iter().map(|&index| TestAtom::Field(index))).collect();
        all_keys(&padded, &FIELDS).into_iter().any(|(key, values)| {
            let shared: Vec<_> = bound.iter().map(|&index| values[index].unwrap()).collect();
            let slot = slot(&key[..key.len() - shared.concat().len()]);
            *slots.entry(shared).or_insert(slot) != slot
        })
    })
}

#[test]
fn agrees_with_brute_force() {
    let mut rng = fastrand::Rng::with_seed(9);
    let (mut proven, mut shown) = (0, 0);
    for _ in 0..2500 {
        let tag = pieces(&mut rng, 1..3);
        let patterns = [(); 2].map(|()| match rng.u8(..8) {
            0 => tag.clone(),
            1 => pieces(&mut rng, 1..6),
            _ => [
                pieces(&mut rng, 0..2),
                vec![TestAtom::Text("{")],
                tag.clone(),
                vec![TestAtom::Text("}")],
                pieces(&mut rng, 0..3),
            ]
            .concat(),
        });
        if patterns[0] == patterns[1] {
            continue;
        }
        let [one, other] = patterns.each_ref().map(|pattern| spell(pattern, &FIELDS));
        let schema = format!(
            "{}[rules]\nkey-collision = 'off'\nambiguous-key = 'off'\n[keys]\none = '{one}'\nother = '{other}'\n[groups.both]\nkeys = ['one', 'other']",
            field_table(&FIELDS)
        );
        let mut found = diagnostics(&schema);
        found.retain(|found| found.rule.is_fixed());
        assert!(found.iter().all(|found| PROOF_RULES.contains(&found.rule.name())));
        let crosses = patterns.each_ref().map(|pattern| can_cross(&patterns, &hashed_fields(pattern)));
        if found.is_empty() {
            assert!(!crosses[0], "proven, but crosses: {one} {other}");
            proven += 1;
            continue;
        }
        // Only a `raw` field can be refused without a counterexample: it may be harmless by luck.
        let has_raw = patterns.concat().contains(&TestAtom::Field(3));
        assert!(
            crosses.contains(&true) || has_raw || patterns.concat().contains(&TestAtom::Field(2)),
            "refused, but safe:\n{}",
            rendered(&found)
        );
        let examples: Vec<_> =
            found.iter().map(|found| &found.examples).filter(|examples| !examples.is_empty()).collect();
        assert!(examples.iter().all(|pair| pair.len() == 2 && slot(&pair[0].0) != slot(&pair[1].0)));
        assert!(!examples.is_empty() || crosses != [true, true], "no counterexample:\n{}", rendered(&found));
        shown += usize::from(!examples.is_empty());
    }
    assert!(proven > 500 && shown > 500, "{proven} proven, {shown} shown wrong");
}

#[test]
fn the_suggested_patterns_mend_the_group() {
    for patterns in [
        ["a:<id>", "b:<id>", "c:<id>"],
        ["a:{<id>}", "b:<id>", "{c:<id>}"],
        ["{a}:<id>", "{b}:<id>", "{a}:c:<id>"],
        ["a:{<id>}", "index", "c:{x}{<id>}"],
        ["a:{<id>:<word>}", "b:<id>:<word>", "<blob>:c:<word>"],
        ["week", "month", "year"],
    ] {
        let schema = |patterns: &[String]| {
            let keys: String = patterns
                .iter()
                .enumerate()
                .map(|(index, pattern)| format!("k{index} = {pattern}\n"))
                .collect();
            format!("{}[keys]\n{keys}[groups.all]\nkeys = ['k0', 'k1', 'k2']", field_table(&FIELDS))
        };
        let mut patterns = patterns.map(|pattern| format!("'{pattern}'"));
        let found = diagnostics(&schema(&patterns));
        assert!(found.iter().any(|found| found.rule.is_fixed()));
        for help in found.iter().filter(|found| found.rule.is_fixed()).flat_map(|found| &found.help) {
            if let Some((index, pattern)) =
                help.strip_prefix("write the pattern of `k").and_then(|rest| rest.split_once("` as "))
            {
                patterns[index.parse::<usize>().unwrap()] = pattern.to_owned();
            }
        }
        assert!(
            rules_in(&schema(&patterns)).iter().all(|rule| !PROOF_RULES.contains(rule)),
            "{patterns:?}\n{}",
            rendered(&found)
        );
    }
}
