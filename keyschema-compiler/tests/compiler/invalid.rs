//! `invalid-schema`: each mistake gives one error, on its line, that names the cause.

use keyschema_compiler::{Source, Style, check, emit::docs::Reference};

use crate::{diagnostics, rendered};

/// The mistake is on the last line of `schema`.
#[track_caller]
fn refused(schema: &str, cause: &str) {
    let found = check([Source::new("keys.toml", schema).with_neighbour("s.lua", "return 1")]).diagnostics;
    let text = rendered(&found);
    assert!(
        found.len() == 1 && found[0].rule.name() == "invalid-schema" && text.contains(cause),
        "{schema}\n{text}"
    );
    assert_eq!(found[0].location().line(), schema.lines().count(), "{text}");
}

#[test]
fn files_and_settings() {
    for (schema, cause) in [
        ("[keys]\na = 'x", "invalid TOML"),
        ("[keys]\na = 'x'\na = 'y'", "duplicate key"),
        ("keys.a = '<id>'\nfeilds.id = 'u64'", "did you mean `fields`?"),
        ("keys.a =\u{a0}'x'", "U+00A0"),
        ("keys.a = “x”", "U+201C"),
        ("keys = 3", "`keys` must be a table, not an integer"),
        ("keys.a = { future = 1 }\nschema.format = 2", "format 2 is not known"),
        ("schema.separator = '::'", "one character"),
        ("schema.separator = '{'", "not a brace"),
        ("keys.a = 'x'\nschema.prefix = '<env>'", "there is no field `env`"),
        ("rules.clock_tag = 'off'", "did you mean `clock-tag`?"),
        ("rules.clock-tag = 'warn'", "did you mean `warning`?"),
        ("rules.missing-tag = 'off'", "cannot be set to another level"),
    ] {
        refused(schema, cause);
    }
}

#[test]
fn fields() {
    for (field, cause) in [
        ("'U64'", "did you mean `u64`?"),
        ("'String'", "did you mean `str`?"),
        ("'f64'", "`type` cannot be `f64`"),
        ("{ doc = 'x' }", "needs `type`"),
        ("{ tpye = 'u8' }", "did you mean `type`?"),
        ("{ type = 'i32', pad = 2 }", "`pad` is for unsigned integers"),
        ("{ type = 'u32', pad = 65 }", "limit of 64"),
        ("{ type = 'u32', pad = -1 }", "between 0 and"),
        ("{ type = 'escaped', max_len = 3 }", "`max_len` is for `str`"),
        ("'enum'", "needs `values`"),
        ("{ type = 'enum', values = [] }", "at least one value"),
        ("{ type = 'enum', values = ['a', 'a'] }", "listed twice"),
        ("{ type = 'enum', values = ['a{'] }", "cannot be empty or hold a brace"),
        ("{ type = 'enum', values = { none = '' } }", "cannot be empty"),
        ("{ type = 'enum', values = ['+'] }", r#"values = { some_name = "+" }"#),
        ("{ type = 'enum', values = ['self'] }", "no name for a Rust variant"),
        ("{ type = 'enum', values = ['a-b', 'a_b'] }", "Rust variant `AB`"),
        ("{ type = 'str', chars = 'z-a' }", "runs backwards"),
        ("{ type = 'str', chars = 'a-z{' }", "never holds a brace"),
        ("{ type = 'str', chars = '[a-z]+' }", "not a regular expression"),
        ("{ type = 'str', min_len = 3, max_len = 2 }", "below `min_len`"),
        ("{ type = 'str', chars = 'a', max_len = 1, not = ['a'] }", "no value fits"),
        ("{ type = 'str', example = 'a:b' }", "holds ':'"),
        ("{ type = 'u8', example = 256 }", "not a value of this `u8`"),
        ("{ type = 'u8', cardinality = 0 }", "at least 1"),
        ("{ type = 'u8', rust = 'Vec<u8>' }", "path of a type"),
    ] {
        refused(&format!("keys.a = 'a:<id>'\nkeys.b = 'b:<id>'\nfields.id = {field}"), cause);
    }
    refused("schema.separator = 'x'\nfields.id = 'escaped'", "cannot escape the separator 'x'");
}

#[test]
fn keys_groups_and_names() {
    let start = "fields.id = 'u64'\nfields.n = 'u64'\nkeys.a = 'a:{<id>}'\nkeys.b = { pattern = 'b:{<id>}:<n>', per_tag = 2 }\nrules.unneeded-tag = 'off'\n";
    for (rest, cause) in [
        ("keys.c = ''", "is empty"),
        ("keys.c = 'c:<id'", "literal `<` as `<<`"),
        ("keys.c = 'c:<>'", "does not open a field"),
        ("keys.c = 'c:<di>'", "did you mean `id`?"),
        ("keys.c = { type = 'hash' }", "needs `pattern`"),
        ("keys.c = { pattern = 'c', type = 'Hash' }", "did you mean `hash`?"),
        ("keys.c = { pattern = 'c', ttl = '10' }", "is not a TTL"),
        ("keys.c = { pattern = 'c', ttl = '99999999999999999999d' }", "is not a TTL"),
        ("keys.c = { pattern = 'c', ttl = 600 }", "must be a string"),
        ("keys.c = { pattern = '{c}<id>', allow.constant-tga = 'r' }", "did you mean `constant-tag`?"),
        ("keys.c = { pattern = 'c', allow.clock-tag = ' ' }", "needs a reason"),
        ("keys.c = { pattern = 'c', allow.tag-mismatch = 'r' }", "cannot be waived"),
        (
            "keys.c = { pattern = 'c', allow.key-collision = { with = ['zz'], reason = 'r' } }",
            "there is no key `zz`",
        ),
        ("groups.g.keys = ['a', 'bb']", "did you mean `b`?"),
        ("groups.g.keys = []", "has no keys"),
        ("groups.g.keys = ['a', 'b', 'a']", "listed twice"),
        ("keys.c = 'c'\ngroups.g = { keys = ['a', 'c'], colocated = false }", "did you mean `colocate`?"),
        ("groups.g = { keys = ['a'], bind = ['n'] }", "in none of the group's keys"),
        ("groups.g = { keys = ['a', 'b'], bind = ['id'] }", "bound already"),
        ("groups.g = { keys = ['a', 'b'], colocate = false, hot = 'spread' }", "cannot have `hot`"),
        ("groups.g = { keys = ['a', 'b'], hot = 'spread' }\ngroups.h.keys = ['b']", "cannot be in another"),
        ("fields.type = 'u8'", "Rust keyword"),
        ("keys.gen = 'c'", "Rust keyword"),
        ("keys.self_ = 'c'", "Rust keyword"),
        ("keys.userName = 'c'", "write `user_name`"),
        ("keys.user-name = 'c'", "write `user_name`"),
        ("keys.'用户' = 'c'", "cannot be a name"),
        ("keys.c_1 = 'c'\nkeys.c1 = 'd'", "Rust type `C1`"),
        ("groups.a.keys = ['a', 'b']", "Rust type `A`"),
        ("groups.g.keys = ['a', 'slot']\nkeys.slot = 'c:{<id>}'", "Rust method `slot`"),
        ("schema.prefix = '<n>:'\nkeys.prefix = 'c'", "Rust type `Prefix`"),
    ] {
        refused(&format!("{start}{rest}"), cause);
    }
}

#[test]
fn scripts() {
    let start = "fields.id = 'u64'\nfields.n = 'u64'\nkeys.a = 'a:{<id>}'\nkeys.b = { pattern = 'b:{<id>}:<n>', per_tag = 2 }\nkeys.c = 'c'\ngroups.g.keys = ['a', 'b']\n";
    for (script, cause) in [
        ("file = 'none.lua', keys = ['a']", "cannot read the script `none.lua`"),
        ("keys = ['a']", "needs `file`"),
        ("file = 's.lua', keys = []", "at least one key"),
        ("file = 's.lua', keys = ['a', 'b']", "needs `group`"),
        ("file = 's.lua', group = 'g', keys = ['a', 'c']", "not in the group `g`"),
        ("file = 's.lua', group = 'g', keys = ['b', 'b']", r#"as = "other""#),
        ("file = 's.lua', group = 'g', keys = [{ key = 'b', many = true }, 'a']", "only the last key"),
        ("file = 's.lua', group = 'g', keys = [{ key = 'a', many = true }]", "cannot be `many`"),
        ("file = 's.lua', group = 'g', keys = ['a', { key = 'a', as = 'other' }]", "or have `as`"),
        ("file = 's.lua', group = 'g', keys = ['a'], args = [{ name = 'x' }]", "an argument is"),
        (
            "file = 's.lua', group = 'g', keys = ['a'], args = [{ name = 'x', prefix_of = 'a' }]",
            "does not end in a field",
        ),
        (
            "file = 's.lua', group = 'g', keys = ['b'], args = [{ name = 'n', type = 'str' }]",
            "two parameters named `n`",
        ),
    ] {
        refused(&format!("{start}scripts.s = {{ {script} }}"), cause);
    }
}

#[test]
fn limits() {
    refused(&format!("keys.a = '{}'", "x".repeat(1025)), "limit of 1024 bytes");
    assert!(diagnostics(&format!("keys.a = '{}'", "x".repeat(1024))).is_empty());
    refused(&format!("# {}", "x".repeat(8 << 20)), "limit of 8 MiB");
    refused(
        &(0..=20_000).map(|number| format!("keys.k{number} = 'k{number}'\n")).collect::<String>(),
        "limit of 20000 key families",
    );
    refused(&format!("a = {}", "[".repeat(100_000)), "invalid TOML");
    let overlapping: String =
        (0..1500).map(|number| format!("keys.k{number} = '<blob>x{number}y<blob>z'\n")).collect();
    let found = diagnostics(&format!("fields.blob = 'raw'\n{overlapping}"));
    assert!(found[0].message.contains("reached its limit"), "{}", rendered(&found[..1]));
    let flood = diagnostics(&(0..5000).map(|number| format!("keys.k{number} = 1\n")).collect::<String>());
    assert!(flood.len() == 1001 && flood[0].message.contains("stopped after 1000 errors"));
}

#[test]
fn files_as_people_save_them_mean_the_same() {
    let docs = |schema: &str| Reference::new(check([Source::new("s", schema)]).schemas().unwrap()).markdown();
    let clean = "[fields]\nid = \"u64\"\n[keys.a]\npattern = \"商品:{<id>}\"\ndoc = \"\"\"\n价格\nin cents\"\"\"\n[keys.b]\npattern = \"b:{<id>}\"\n[groups.g]\nkeys = [\"a\", \"b\"]\n";
    for variant in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.trim_end().replace(" = ", "\t=\t"),
        "fields.id.type = 'u64'\nkeys.a.pattern = '商品:{<id>}'\nkeys.a.doc = '价格 in cents'\nkeys.b = 'b:{<id>}'\ngroups.g.keys = ['a', 'b',]".into(),
        "groups = { g = { keys = ['a', 'b'] } }\nkeys = { a = { pattern = \"\\u5546品:{<id>}\", doc = '价格 in cents' }, b = 'b:{<id>}' }\nfields = { id = 'u64' }".into(),
    ] {
        assert_eq!(docs(&variant), docs(clean), "{variant}");
    }
    let found = diagnostics("\u{feff}keys.a = '商品:<id>'\r\n");
    assert_eq!((found[0].location().line(), found[0].location().column()), (1, 14));
}

#[test]
fn messages_cannot_steer_a_terminal() {
    let found = diagnostics("keys.\"\\u001b[2J\" = \"\\u001b]0;x\\u0007:<\\u009b\\u202e>\" # \u{9b}\u{202e}");
    let text: String = found.iter().map(|found| found.render(Style::Plain)).collect();
    assert!(found.len() == 2 && !text.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{text:?}");
}

#[test]
fn values() {
    for (properties, cause) in [
        ("value = 'u64'", "so it needs `type`"),
        ("type = 'stream', value = 'u64'", "a stream cannot have `value`"),
        ("type = 'strin', value = 'u64'", "did you mean `string`?"),
        ("type = 'set', value = 'string'", "cannot be `string`"),
        ("type = 'set', value = { field = 'ids' }", "did you mean `id`?"),
        ("type = 'set', value = { key = ['a', 'carts'] }", "there is no key `carts`"),
        ("type = 'set', value = { key = [] }", "a value is a type"),
        ("type = 'set', value = { json = 'Vec<u8>' }", "give a generic type a name"),
        ("type = 'set', value = { json = 'A', field = 'id' }", "a value is a type"),
    ] {
        refused(&format!("fields.id = 'u64'\nkeys.a = {{ pattern = 'a', {properties} }}"), cause);
    }
}

#[test]
fn replies_times_and_owners() {
    for (more, cause) in [
        ("returns = { type = 'bool', optional = true }", "gives Lua's `false` as nil"),
        ("returns = ['u8']", "a tuple has 2 to 12 types"),
        ("returns = { many = true }", "a value is a type"),
        ("args = [{ name = 't', type = 'u8', duration = 's' }]", "in the place of `type`"),
        ("args = [{ name = 't', duration = 'h' }]", "cannot be `h`"),
    ] {
        refused(&format!("keys.a = 'a'\nscripts.s = {{ file = 's.lua', keys = ['a'], {more} }}"), cause);
    }
    refused("keys.a = 'a'\nfields.id = { type = 'u8', owns_keys = true }", "stands in no stored key");
}
