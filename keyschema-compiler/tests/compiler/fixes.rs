//! A fix, once made, settles its finding.

use std::collections::BTreeSet;

use keyschema_compiler::{Fix, Level, Risk, Rule, Source, check, emit::docs::Reference};

use crate::{diagnostics, rendered, rules_in};

/// `schema` with the fixes of its first finding, and their risk.
fn fixed(schema: &str) -> Option<(String, Risk)> {
    let fixes = &diagnostics(schema)[0].fixes;
    Some((Fix::apply(fixes, schema), fixes.iter().map(|fix| fix.risk).max()?))
}

#[test]
fn the_fixes_for_the_bad_examples() {
    let mut risks = Vec::new();
    for rule in Rule::all().filter(|rule| rule.bad.rust.is_none()).filter(|rule| rule.bad.lua.is_none()) {
        if let Some((schema, risk)) = fixed(rule.bad.toml) {
            assert_eq!(rules_in(&schema), [""; 0], "{schema}");
            risks.push(format!("{} {}", rule.id.name(), risk.name()));
        }
    }
    assert_eq!(
        risks,
        [
            "invalid-schema guess",
            "missing-tag renames-keys",
            "tag-mismatch renames-keys",
            "unstable-tag refuses-values",
            "malformed-tag renames-keys",
            "constant-tag renames-keys",
            "unneeded-tag renames-keys",
            "trivial-group none",
            "key-collision refuses-values",
        ]
    );
}

#[test]
fn advice_on_queues_for_one_brpop_leads_out() {
    let schema = |pattern: &str, more: &str| {
        format!(
            "fields.name = 'str'\nkeys.queue = {{ pattern = '{pattern}', type = 'list' }}\n[groups.queues]\nkeys = ['queue']\n{more}"
        )
    };
    for pattern in ["queue:<name>", "queue:{<name>}"] {
        let advice = rendered(&diagnostics(&schema(pattern, "")));
        assert!(
            advice.contains(r#"as "{queues}:queue:<name>", give the key their number as `per_tag`"#),
            "{advice}"
        );
    }
    let advice = rendered(&diagnostics(&schema("{queues}:queue:<name>", "")));
    assert!(advice.contains("keep the tag and waive") && !advice.contains("{<name>}"), "{advice}");
    let followed = schema("{queues}:queue:<name>", "allow.constant-tag = 'one BRPOP'")
        .replace("type =", "per_tag = 20, type =");
    assert_eq!(rules_in(&followed), [""; 0]);
    assert_eq!(rules_in(&schema("queues:queue:<name>", "colocate = false")), [""; 0]);
}

#[test]
fn a_property_is_set_however_its_table_is_written() {
    for (before, after) in [
        ("[fields]\nid = 'str' # why", "[fields]\nid = { type = 'str', not = [\"meta\"] } # why"),
        ("fields.id = { type = 'str' }", "fields.id = { type = 'str', not = [\"meta\"] }"),
        (
            "fields.id = { 'not' = ['x'], type = 'str' }",
            "fields.id = { 'not' = [\"x\", \"meta\"], type = 'str' }",
        ),
        ("fields.id = {\n  type = 'str',\n}", "fields.id = {\n  type = 'str', not = [\"meta\"],\n}"),
        (
            "[fields.id]\r\n  type = 'str' # why\r",
            "[fields.id]\r\n  type = 'str' # why\r\n  not = [\"meta\"]\r",
        ),
        ("[fields]\nid.type = 'str'", "[fields]\nid.type = 'str'\nid.not = [\"meta\"]"),
    ] {
        let keys = "\n[keys]\nmeta = 'jobs:meta'\njob = 'jobs:<id>'";
        assert_eq!(fixed(&format!("{before}{keys}")).unwrap().0, format!("{after}{keys}"));
        assert_eq!(rules_in(&format!("{after}{keys}")), [""; 0]);
    }
    assert_eq!(fixed("fields = { id.type = 'str' }\nkeys = { meta = 'jobs:meta', job = 'jobs:<id>' }"), None);
}

/// The `chars` that the docs export for a field, and the characters that it then takes.
fn exported(chars: &str) -> Option<(String, Vec<bool>)> {
    let quoted = keyschema_compiler::text::toml_string(chars);
    let schema = |example: &str| format!("fields.a = {{ type = 'str', chars = {quoted}{example} }}");
    let outcome = check([Source::new("s", schema(""))]);
    let json = serde_json::to_value(Reference::new(outcome.schemas()?)).unwrap();
    let takes = |found: char| diagnostics(&schema(&format!(", example = '{found}'"))).is_empty();
    Some((
        json["schemas"][0]["fields"][0]["chars"].as_str()?.to_owned(),
        "-^[]+*,.ab0_é\\".chars().map(takes).collect(),
    ))
}

#[test]
fn exported_chars_mean_what_was_written() {
    let mut rng = fastrand::Rng::with_seed(10);
    let random = (0..400).map(|_| {
        (0..rng.usize(1..6))
            .map(|_| rng.choice(['-', '^', '^', '[', ']', '+', 'a', 'b', 'é']).unwrap())
            .collect()
    });
    let written = [
        "-^".to_owned(),
        "^^".to_owned(),
        "^\0-]_-\u{10ffff}".to_owned(),
        "ab][^".to_owned(),
        "]ab[".to_owned(),
    ];
    for chars in written.into_iter().chain(random) {
        let Some((spelt, taken)) = exported(&chars) else { continue };
        let again = exported(&spelt)
            .unwrap_or_else(|| panic!("{chars} as {spelt}: {}", rendered(&diagnostics(&spelt))));
        assert_eq!(again, (spelt, taken), "{chars}");
    }
    assert_eq!(exported("-^").unwrap().0, "-^");
}

/// Each error's rule, with each family that it lists, or else with its message.
fn errors(schema: &str) -> BTreeSet<(&'static str, String)> {
    let mut errors = BTreeSet::new();
    for found in diagnostics(schema).into_iter().filter(|found| found.level == Level::Error) {
        let subjects = if found.families.is_empty() { vec![found.message] } else { found.families };
        errors.extend(subjects.into_iter().map(|subject| (found.rule.name(), subject)));
    }
    errors
}

/// The groups of several families whose keys are in one slot, for any of some values that equal fields share.
fn groups_in_one_slot(schema: &str) -> BTreeSet<String> {
    let lines = || schema.lines().filter_map(|line| line.split_once(" = "));
    let slot = |family: &str, values: [&str; 4]| {
        let (_, declaration) = lines().find(|(name, _)| name.strip_prefix("keys.") == Some(family)).unwrap();
        let pattern = declaration.split(['"', '\'']).nth(1).unwrap().to_owned();
        keyschema_runtime::slot(
            FIELDS.iter().zip(values).fold(pattern, |key, (field, value)| key.replace(field, value)),
        )
    };
    let is_in_one_slot = |members: &str| {
        let members =
            Vec::from_iter(members.split(['[', ']']).nth(1).unwrap().split('\'').skip(1).step_by(2));
        let agree = |values| members.iter().all(|member| slot(member, values) == slot(members[0], values));
        members.len() > 1 && [["1", "2", "x", "y"], ["33", "44", "zz", "ww"]].into_iter().all(agree)
    };
    let groups = lines().filter(|(name, members)| name.starts_with("groups.") && is_in_one_slot(members));
    groups.map(|(name, _)| name.to_owned()).collect()
}

const FIELDS: [&str; 4] = ["<user>", "<order>", "<first>", "<city>"];

fn random_schema(rng: &mut fastrand::Rng) -> String {
    let mut schema = "fields = { user = 'u64', order = 'u64', first = 'str', city = 'str' }\n".to_owned();
    let (count, usual_tag) =
        (rng.usize(2..6), ["{people}", "{<user>}", "{user}", "{<city>}"][rng.usize(..4)]);
    for family in 0..count {
        let tag =
            if rng.u8(..4) > 0 { usual_tag } else { ["people", "<user>", "{<order>}", "{}"][rng.usize(..4)] };
        let mut parts = vec![tag, ["name", "age", "meta"][rng.usize(..3)]];
        parts.extend(FIELDS.iter().filter(|field| !tag.contains(*field) && rng.u8(..3) == 0));
        rng.shuffle(&mut parts);
        schema += &format!("keys.k{family} = '{}'\n", parts.join(":"));
    }
    for group in 0..rng.usize(1..4) {
        let members = Vec::from_iter(
            rng.choose_multiple(0..count, 1 + group % 2 + count / 3)
                .iter()
                .map(|family| format!("'k{family}'")),
        );
        schema += &format!("groups.g{group} = {{ keys = [{}] }}\n", members.join(", "));
    }
    schema
}

fn with_all_fixes(schema: &str) -> String {
    keyschema_compiler::fixing::fix(vec![Source::new("keys.toml", schema)], true).sources[0].text().to_owned()
}

#[test]
fn fixing_never_makes_a_schema_worse() {
    let (mut rng, mut changed) = (fastrand::Rng::with_seed(20), 0);
    for _ in 0..400 {
        let before = random_schema(&mut rng);
        let after = with_all_fixes(&before);
        changed += usize::from(after != before);
        assert!(errors(&after).is_subset(&errors(&before)), "{before}\n{after}");
        assert!(groups_in_one_slot(&after).is_superset(&groups_in_one_slot(&before)), "{before}\n{after}");
    }
    assert!(changed > 100, "{changed}");
}

#[test]
fn a_constant_tag_gives_way_only_to_a_field_that_the_whole_group_has() {
    let schema = |first: &str, second: &str| {
        format!(
            "fields = {{ first = 'str', city = 'str' }}\nkeys.a = \"{first}\"\nkeys.b = \"{second}\"\ngroups.people.keys = ['a', 'b']"
        )
    };
    let indexes = schema("{people}:firstname:<first>", "{people}:city:<city>");
    assert_eq!(with_all_fixes(&indexes), indexes);
    assert!(diagnostics(&indexes).iter().all(|found| found.fixes.is_empty()));
    assert_eq!(
        with_all_fixes(&schema("{people}:names:<first>:<city>", "{people}:city:<city>")),
        schema("people:names:<first>:{<city>}", "people:city:{<city>}")
    );
}

#[test]
fn no_family_is_renamed_onto_the_keys_of_another() {
    let schema = "fields.id = 'u64'\nkeys = { a = 'u:<id>:a', b = 'u:<id>:b', c = 'u:{<id>}:a' }\ngroups.g.keys = ['a', 'b']";
    assert_eq!(with_all_fixes(schema), schema);
}

#[test]
fn no_field_is_narrowed_where_a_rename_is_enough() {
    let after = with_all_fixes(
        "fields = { id = 'u64', r = 'raw' }\nkeys = { a = 'u:<r>:<id>:a', b = 'v:<id>:b' }\ngroups.g.keys = ['a', 'b']",
    );
    assert!(after.contains("r = 'raw'") && errors(&after).is_empty(), "{after}");
}

#[test]
fn hundreds_of_families_are_renamed_at_once() {
    let group = |n| {
        format!("keys.a{n} = 'u{n}:<id>:a'\nkeys.b{n} = 'u{n}:<id>:b'\ngroups.g{n}.keys = ['a{n}', 'b{n}']\n")
    };
    let schema = format!("fields.id = 'str'\n{}", (0..200).map(group).collect::<String>());
    assert_eq!((errors(&schema).len(), errors(&with_all_fixes(&schema)).len()), (200, 0));
}
