//! What a change does to stored keys and to code.

use keyschema_compiler::{
    Source,
    diff::{
        Change,
        Impact::{self, Code, Data, Harmless},
        diff,
    },
    load,
};

const OLD: &str = r#"
[fields]
id = "u32"
word = { type = "str", max_len = 8 }
query = "escaped"
region = { type = "enum", values = { eu = "eu", us = "us" } }
[keys]
name = { pattern = "user:<id>:name", type = "string", ttl = "10m" }
pair = "pair:<id>:<word>"
search = "search:v1:<query>:<region>"
left = "l:{<id>}"
right = "r:{<id>}"
[groups.both]
keys = ["left", "right"]
"#;

fn changes(old: &str, new: &str) -> Vec<Change> {
    let [old, new] = [old, new].map(|text| load(Source::new("s", text)).unwrap());
    diff(&old, &new)
}

#[test]
fn each_change_has_its_impact() {
    type Edits = &'static [(&'static str, &'static str)];
    let cases: &[(Edits, &[Impact], &str)] = &[
        (&[], &[], ""),
        (&[("word", "label")], &[], ""),
        (&[("user:<id>", "user:{<id>}")], &[Data], "pattern changes"),
        (&[("[fields]", "schema.prefix = 'app:'\n[fields]")], &[Data], "pattern changes"),
        (&[("[fields]", "schema.separator = '/'\n[fields]")], &[Data], "no longer takes \"/\""),
        (&[("pair:<id>:<word>", "pair:<word>:<id>")], &[Data, Code], "pattern changes"),
        (&[("\"string\"", "\"hash\"")], &[Data], "WRONGTYPE"),
        (&[("pair = \"pair:<id>:<word>\"", "")], &[Data], "is removed"),
        (&[("max_len = 8", "max_len = 7")], &[Data], "no longer takes \"aaaaaaaa\""),
        (&[("max_len = 8", "max_len = 8, not = ['meta']")], &[Data], "no longer takes \"meta\""),
        (&[("max_len = 8", "max_len = 8, chars = 'a-z'")], &[Data], "is narrowed"),
        (&[("\"u32\"", "\"u16\"")], &[Data, Code], "is narrowed"),
        (&[("\"u32\"", "{ type = 'u32', pad = 4 }")], &[Data], "in another way"),
        (&[("\"escaped\"", "\"raw\"")], &[Data, Code], "in another way"),
        (&[(", us = \"us\"", "")], &[Data, Code], "no longer takes \"us\""),
        (&[("eu = \"eu\", us = \"us\"", "eu = 'us', us = 'eu'")], &[Data], "in another way"),
        (&[("\"u32\"", "\"u64\"")], &[Code, Harmless], "id: u64"),
        (&[("us = \"us\"", "usa = 'us'")], &[Code, Harmless], "is gone"),
        (&[("pair =", "couple =")], &[Code], "renamed to `couple`"),
        (&[("search:v1:", "search:<word>:")], &[Code], "changes from"),
        (&[(", ttl = \"10m\"", "")], &[Code, Harmless], "is gone"),
        (&[("[groups.both]", "[groups.both]\nhot = 'spread'")], &[Code, Harmless], "is gone"),
        (&[("[groups.both]", "[groups.both]\ncolocate = false")], &[Code], "is gone"),
        (&[("max_len = 8", "max_len = 1000000")], &[Harmless], "all its old values"),
        (&[("us = \"us\"", "us = 'us', ap = 'ap'")], &[Harmless], "all its old values"),
        (&[("\"10m\"", "'1h', owner = 'me'")], &[Harmless], "from 10m to 1h"),
        (&[("[keys]", "[keys]\nmore = 'more'")], &[Harmless], "is added"),
    ];
    for (edits, impacts, message) in cases {
        let found =
            changes(OLD, &edits.iter().fold(OLD.to_owned(), |text, (from, to)| text.replace(from, to)));
        let mut found_impacts: Vec<_> = found.iter().map(|change| change.impact).collect();
        found_impacts.dedup();
        assert_eq!(found_impacts, *impacts, "{edits:?}: {found:#?}");
        assert!(found.first().is_none_or(|first| first.message.contains(message)), "{edits:?}: {found:#?}");
    }
}

#[test]
fn stranded_keys_come_with_an_example_and_a_lifetime() {
    let [change] = &changes(OLD, &OLD.replace("user:<id>", "user:{<id>}"))[..] else { panic!() };
    assert_eq!(change.before.as_ref().unwrap().to_string(), "`user:1:name` is in slot 12440");
    assert_eq!(change.after.as_ref().unwrap().to_string(), "`user:{1}:name` is in slot 9842");
    assert_eq!(
        (change.slot_moves, change.old_keys_live.as_deref()),
        (Some(true), Some("up to 10m after their last write"))
    );
    assert_eq!(changes(OLD, &OLD.replace("l:{", "left:{"))[0].slot_moves, Some(false));

    let pair = format!(
        "{}twins = 't:<id>:<twin>'",
        OLD.split("[groups").next().unwrap().replace("[keys]", "twin = 'u32'\n[keys]")
    );
    let swapped = changes(&pair, &pair.replace("<id>:<twin>", "<twin>:<id>"));
    assert_eq!(
        [&swapped[0].before, &swapped[0].after].map(|key| key.clone().unwrap().0),
        [b"t:1:2", b"t:2:1"]
    );

    let cooled = changes(&format!("{OLD}hot = 'spread'"), OLD);
    assert_eq!(
        (cooled[0].impact, cooled[0].before.as_ref().map(|key| key.0.as_slice())),
        (Data, Some(&b"l:1"[..]))
    );
}
