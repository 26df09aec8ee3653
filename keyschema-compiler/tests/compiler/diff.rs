//! What a change does to stored keys and to code.

use keyschema_compiler::{
    Source, describe,
    diff::{
        Change,
        Impact::{self, Code, Data, Harmless},
        diff,
    },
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
    let [old, new] = [old, new].map(|text| describe(Source::new("s", text)).unwrap());
    diff(&old, &new)
}

#[test]
fn each_change_has_its_impact() {
    type Edits = &'static [(&'static str, &'static str)];
    let cases: &[(Edits, &[Impact], &str)] = &[
        (&[], &[], ""),
        (&[("word", "label")], &[], ""),
        (&[("type = \"string\"", "type = \"json\"")], &[Data], "json"),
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

/// The first line of each new schema has the gravest impact.
#[test]
fn cases_get_their_verdicts() {
    let cases: Vec<_> =
        std::fs::read_dir("tests/diff-cases").unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(cases.len(), 3);
    for case in cases {
        let [old, new] =
            ["old.toml", "new.toml"].map(|name| std::fs::read_to_string(case.join(name)).unwrap());
        let found = changes(&old, &new);
        assert_eq!(
            format!("# expect: {:?}", found[0].impact).to_lowercase(),
            new.lines().next().unwrap(),
            "{found:#?}"
        );
    }
}

#[test]
fn renames_removals_and_was() {
    let schema = |fields: &str, keys: &str| format!("fields = {{ {fields} }}\nkeys = {{ {keys} }}");
    let (ids, words) =
        ("a = 'u64', b = 'u64'", "a = 'u64', s = 'str', e = { type = 'enum', values = ['x', 'y'] }");
    let swapped = "a = { type = 'u64', was = 'b' }, b = { type = 'u64', was = 'a' }";
    for (old, new, gravest, message) in [
        ((ids, "k = 'k:<a>'"), (ids, "k = 'k:<b>'"), Some(Data), "give it `was = \"a\"`"),
        ((ids, "k = 'k:<a>'"), ("b = 'u64'", "k = 'k:<b>'"), Some(Data), "pattern changes"),
        ((ids, "k = 'k:<a>'"), ("b = { type = 'u64', was = ['a', 'z'] }", "k = 'k:<b>'"), None, ""),
        ((ids, "k = 'k:<a>'"), ("a = 'u64', c = { type = 'u64', was = 'a' }", "k = 'k:<c>'"), None, ""),
        ((ids, "k = 'k:<a>:<b>'"), (swapped, "k = 'k:<b>:<a>'"), None, ""),
        ((ids, "k = 'k:<a>:<b>'"), (swapped, "k = 'k:<a>:<b>'"), Some(Data), "pattern changes"),
        ((swapped, "k = 'k:<a>:<b>'"), (swapped, "k = 'k:<a>:<b>'"), None, ""),
        ((ids, "k = 'k:<a>:<b>'"), (ids, "l = 'k:<b>:<a>'"), Some(Data), "pattern changes"),
        ((ids, "k = 'k:<a>'"), (ids, "l = 'l:{<a>}'"), Some(Data), "say so there with `was`"),
        ((ids, "k = 'k:<a>'"), (ids, "l = { pattern = 'l:{<a>}', was = 'k' }"), Some(Data), "to `l:{<a>}`"),
        (
            (ids, "k = 'k:<a>'"),
            (ids, "l = { pattern = 'k:<a>', was = 'k' }, k = 'new:<a>'"),
            Some(Code),
            "renamed to `l`",
        ),
        ((ids, "k = 'k:<a>'"), (ids, "k = { pattern = 'k:<a>', was = 'long_gone' }"), None, ""),
        (
            (ids, "k = 'k', l = 'l'"),
            (ids, "k = { pattern = 'l', was = 'l' }, l = { pattern = 'k', was = 'k' }"),
            Some(Code),
            "renamed",
        ),
        (
            (words, "k = 'k:<e>'"),
            (words, "x = 'k:x', y = 'k:y'"),
            Some(Code),
            "`x` and `y` build all its keys",
        ),
        ((words, "k = 'k:<e>'"), (words, "x = 'k:x'"), Some(Data), "only some of its keys"),
        ((words, "k = 'k:<s>'"), (words, "l = 'k:<a>'"), Some(Data), "only some of its keys"),
        ((words, "k = 'k:<a>', l = 'k:<s>'"), (words, "l = 'k:<s>'"), Some(Code), "`l` builds all its keys"),
        (
            (words, "k = { pattern = 'k:<a>', type = 'set' }"),
            (words, "l = { pattern = 'k:<s>', type = 'hash' }"),
            Some(Data),
            "is removed",
        ),
        (
            (words, "k = 'k:<a>'"),
            (words, "l = { pattern = 'k:<s>', type = 'channel' }"),
            Some(Data),
            "is removed",
        ),
        ((words, "k = 'k:<e>:<a>'"), (words, "l = 'k:<s>:<s>'"), Some(Data), "is removed"),
        (("e = { type = 'enum', values = ['x'] }", "k = 'k:<e>'"), (ids, "k = 'k:x'"), Some(Code), ""),
    ] {
        let found = changes(&schema(old.0, old.1), &schema(new.0, new.1));
        assert_eq!(found.first().map(|change| change.impact), gravest, "{old:?} {new:?}: {found:#?}");
        assert!(
            found.first().is_none_or(|first| first.message.contains(message)),
            "{old:?} {new:?}: {found:#?}"
        );
    }
}

#[test]
fn the_order_of_a_many_keys_fields_matters_to_callers() {
    let old = "fields = { id = 'u64', x = 'u64', y = 'u64' }\nkeys = { a = 'a:{<id>}:<x>:<y>', b = 'b:{<id>}:<y>:<x>' }\n\
        groups.g.keys = ['a', 'b']\nscripts.s = { file = 's.lua', group = 'g', keys = [{ key = 'a', as = 'cells', many = true }] }";
    let [change] = &changes(old, &old.replace("key = 'a'", "key = 'b'"))[..] else { panic!() };
    assert_eq!((change.impact, change.subject.as_str()), (Code, "G::s"));
    assert!(change.message.ends_with("to `(cells: [(cells_y: u64, cells_x: u64)])`"), "{change:?}");
    assert!(changes(old, &old.replace("cells", "points")).is_empty());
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

#[test]
fn a_value_breaks_data_unless_the_new_type_reads_all_old_values() {
    let schema = |value: &str| {
        let value = if value.is_empty() { String::new() } else { format!("value = {value}") };
        format!("{OLD}[keys.held]\npattern = 'held'\ntype = 'set'\n{value}")
    };
    for (before, after, impact) in [
        ("", "'u64'", Some(Code)),
        ("'u64'", "", Some(Code)),
        ("'u32'", "'i64'", Some(Code)),
        ("'u32'", "'i32'", Some(Data)),
        ("'i8'", "'u64'", Some(Data)),
        ("'u32'", "{ field = 'id' }", None),
        ("'f64'", "'str'", Some(Code)),
        ("'raw'", "'str'", Some(Data)),
        ("'str'", "{ json = 'A' }", Some(Data)),
        ("{ json = 'a::A' }", "{ json = 'b::A' }", Some(Code)),
        ("{ json = 'A' }", "{ json = 'B' }", Some(Data)),
        ("{ key = 'left' }", "{ key = ['left', 'right'] }", Some(Code)),
        ("{ key = ['left', 'right'] }", "{ key = 'left' }", Some(Data)),
    ] {
        let found = changes(&schema(before), &schema(after));
        assert_eq!(found.first().map(|change| change.impact), impact, "{before} {after}");
    }
    let index = schema("{ key = 'left' }");
    let found = changes(&index, &index.replace("l:{", "left:{"));
    assert!(found.iter().any(|change| change.subject == "held" && change.impact == Data), "{found:?}");
}

#[test]
fn a_scripts_reply_function_and_units_are_code() {
    let old = format!(
        "{OLD}[scripts.s]\nfile = 's.lua'\nfunction = 'f'\nkeys = ['left']\nargs = [{{ name = 't', duration = 's' }}]\nreturns = 'u8'"
    );
    for (from, to, words) in [
        ("'u8'", "'i8'", "returning i8"),
        ("'f'", "'g'", "the function `g`"),
        ("'s' }", "'ms' }", "a time in ms"),
        ("function = 'f'", "", "from `function ("),
    ] {
        let found = changes(&old, &old.replace(from, to));
        assert!(
            matches!(&found[..], [only] if only.impact == Code && only.message.contains(words)),
            "{found:?}"
        );
    }
}
