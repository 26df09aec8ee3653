//! Old keys under their new names, and `diff` against brute force.

use keyschema_compiler::{
    Description, Source,
    analysis::mapping::{Gap, Mapped, Mapping},
    describe,
    diff::{Impact, diff},
};

use crate::{TestAtom, TestField, all_keys, field_table, rules_in, spell};

fn described(text: &str) -> Description {
    describe(Source::new("s", text)).unwrap()
}

#[test]
fn each_key_has_a_new_name_or_a_reason() {
    let old = described(
        "fields = { uid = 'u64', s = 'str', t = 'str', q = 'str' }
        groups.tenant = { keys = ['info'], hot = 'spread' }
        [keys]
        basket = 'basket:<uid>'
        search = 'search:<q>'
        role = 'role:<s>_<t>'
        same = 'same:<s>_<t>'
        meta = 'job:meta'
        job = 'job:<s>'
        gone = 'gone'
        plain = 'plain'
        info = 'shop:{<uid>}:info'
        news = { pattern = 'news', type = 'channel' }",
    );
    let new = described(
        "fields = { user = { type = 'u32', pad = 3, was = 'uid' }, s = 'str', t = 'str', q = 'escaped', day = 'u8' }
        groups.tenant = { keys = ['info'], hot = 'spread' }
        [keys]
        cart = { pattern = 'cart:{<user>}', was = 'basket' }
        search = 'search:<q>'
        role = 'role:<s>:<t>'
        same = 'same:<s>_<t>'
        meta = 'meta'
        job = 'job:<s>'
        plain = 'plain:<day>'
        info = 's:{<user>}'",
    );
    let (mapping, to) = (Mapping::new(&old, &new), |key: &str| Mapped::To(key.into()));
    for (key, expected) in [
        ("basket:7", to("cart:{007}")),
        ("basket:4294967296", Mapped::Stranded(Gap::Value("user"))),
        ("basket:07", Mapped::Undeclared),
        ("search:100%", to("search:100%25")),
        ("role:a_b", to("role:a:b")),
        ("role:a_b_c", Mapped::Ambiguous(vec!["role"])),
        ("same:a_b_c", to("same:a_b_c")),
        ("job:meta", Mapped::Ambiguous(vec!["job", "meta"])),
        ("gone", Mapped::Stranded(Gap::Family("gone"))),
        ("plain", Mapped::Stranded(Gap::NewField("day"))),
        ("shop:{1}:info", to("s:{001}")),
        ("shop:1:info", to("s:001")),
        ("news", Mapped::Undeclared),
    ] {
        assert_eq!(mapping.map(key.as_bytes()), expected, "{key}");
    }
}

#[test]
fn a_was_must_be_a_name_and_have_one_meaning() {
    for keys in [
        "a = { pattern = 'a', was = 'a:<id>' }",
        "a = { pattern = 'a', was = 1 }",
        "a = { pattern = 'a', was = 'z' }, b = { pattern = 'b', was = ['z'] }",
    ] {
        assert_eq!(rules_in(&format!("keys = {{ {keys} }}")), ["invalid-schema"], "{keys}");
    }
}

const FIELDS: [TestField; 3] = [
    ("a", "{ type = 'enum', values = ['x', 'y'] }", &["x", "y"]),
    ("b", "{ type = 'str', chars = 'xy', max_len = 2 }", &["x", "y", "xx", "xy", "yx", "yy"]),
    ("c", "{ type = 'enum', values = ['x', 'z'] }", &["x", "z"]),
];

#[test]
fn data_is_stranded_exactly_when_brute_force_says_so() {
    let mut rng = fastrand::Rng::with_seed(11);
    let mut pattern = || {
        let mut atoms = vec![
            TestAtom::Field(0),
            TestAtom::Field(1),
            TestAtom::Field(2),
            TestAtom::Text("x"),
            TestAtom::Text("y"),
        ];
        rng.shuffle(&mut atoms);
        atoms.truncate(rng.usize(1..3));
        atoms
    };
    let mut verdicts = [0, 0];
    for turn in 0..1500 {
        let (before, afters) = (pattern(), [pattern(), pattern()]);
        let keys = |pattern| all_keys(pattern, &FIELDS);
        // The first new family is the old one, or else the old one is removed.
        let (name, is_kept) = if turn % 2 == 0 { ("k", true) } else { ("other", false) };
        let [old, new] = [
            format!("k = '{}'", spell(&before, &FIELDS)),
            format!("{name} = '{}'\nmore = '{}'", spell(&afters[0], &FIELDS), spell(&afters[1], &FIELDS)),
        ]
        .map(|keys| format!("{}[keys]\n{keys}", field_table(&FIELDS)));
        let changes = diff(&described(&old), &described(&new));
        let is_renamed = changes.iter().any(|change| change.message.contains("renamed"));
        let is_built = |(key, values): &(String, Vec<Option<&str>>)| match is_kept {
            true => keys(&afters[0]).iter().any(|(new_key, new_values)| {
                new_key == key && values.iter().zip(new_values).all(|(old, new)| old.is_none() || old == new)
            }),
            false => afters.iter().flat_map(|after| keys(after)).any(|(new_key, _)| new_key == *key),
        };
        let is_stranded = changes.iter().any(|change| change.impact == Impact::Data);
        // A renamed family whose fields have changed places is judged by its values, as a kept one is.
        if !(is_renamed && is_stranded) {
            assert_eq!(is_stranded, !keys(&before).iter().all(is_built), "{old}\n{new}\n{changes:#?}");
            verdicts[usize::from(is_stranded)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 100), "{verdicts:?}");
}

#[test]
fn no_key_of_an_isolated_family_clashes() {
    let (mut rng, mut verdicts) = (fastrand::Rng::with_seed(22), [0, 0]);
    for _ in 0..1500 {
        let mut pattern = |first| {
            let mut atoms = vec![
                TestAtom::Field(first),
                TestAtom::Field(1),
                TestAtom::Text("x"),
                TestAtom::Text("y"),
                TestAtom::Text(":"),
            ];
            rng.shuffle(&mut atoms);
            atoms.truncate(rng.usize(3..6));
            atoms
        };
        let (before, after) = ([0, 2].map(&mut pattern), [0, 2].map(&mut pattern));
        let texts = [&before, &after].map(|[k, l]| {
            format!(
                "{}[keys]\nk = '{}'\nl = '{}'",
                field_table(&FIELDS),
                spell(k, &FIELDS),
                spell(l, &FIELDS)
            )
        });
        let [old, new] = texts.each_ref().map(|text| described(text));
        let mapping = Mapping::new(&old, &new);
        let keys = before.each_ref().map(|pattern| {
            Vec::from_iter(all_keys(pattern, &FIELDS).into_iter().map(|(key, _)| key.into_bytes()))
        });
        for (own, is_isolated) in keys.iter().zip(mapping.isolated_families()) {
            verdicts[usize::from(is_isolated)] += 1;
            for key in own.iter().filter(|_| is_isolated) {
                let Mapped::To(name) = mapping.map(key) else { continue };
                let clashes = |other: &Vec<u8>| {
                    other != key && (*other == name || mapping.map(other) == Mapped::To(name.clone()))
                };
                assert!(!keys.iter().flatten().any(clashes), "{texts:#?}");
            }
        }
    }
    assert!(verdicts.iter().all(|&count| count > 200), "{verdicts:?}");
}
