//! What a script's declaration adds to its verdict: types, the number of arguments, `pattern` and `one_of`.

use keyschema_compiler::Level;

use crate::{
    lua::{analysed, assert_verdict},
    rendered, rules_in,
};

const KEYS: &str = r#"
[fields]
id = "u64"
item = "u64"
[keys]
name = { pattern = "u:{<id>}:name", type = "string" }
tags = { pattern = "u:{<id>}:tags", type = "set" }
seen = { pattern = "u:{<id>}:seen", type = "set" }
line = { pattern = "u:{<id>}:line:<item>", type = "json", per_tag = 9 }
[groups.user]
keys = ["name", "tags", "seen", "line"]
[scripts.step]
file = "s.lua"
group = "user"
"#;

fn declared(entries: &str) -> String {
    format!("{KEYS}{entries}")
}

fn usual() -> String {
    declared(
        "keys = ['name', 'tags']\nargs = [{ field = 'id' }, { name = 'text', type = 'str' }, { prefix_of = 'line' }]\n",
    )
}

#[test]
fn each_rule_finds_its_fault_and_nothing_else() {
    for (lua, rule) in [
        ("return redis.call('GET', string.format('lock:{%s}:%d', ARGV[1], 7))", None),
        ("return redis.call('JSON.GET', string.format('%s%d', ARGV[3], 7), '$')", None),
        ("return redis.call('JSON.MSET', ARGV[3] .. 7, '$', 1, 'other', '$', 2)", Some("script-cross-slot")),
        // A float cannot hold every u64.
        ("return redis.call('GET', string.format('lock:{%d}', ARGV[1]))", Some("script-unproven-key")),
        ("return redis.call('HGET', KEYS[1], 'field')", Some("script-wrong-type")),
        ("return redis.call('BF.ADD', ARGV[3] .. 7, 'x')", Some("script-wrong-type")),
        (
            "local function size(k) return redis.call('SCARD', k) end size(KEYS[2]) size(KEYS[1])",
            Some("script-wrong-type"),
        ),
        ("redis.call('DEL', KEYS[1], KEYS[2]) redis.call('HGET', KEYS[1] .. ':more', 'f')", None),
        ("return redis.call('SET', KEYS[1], ARGV[7])", Some("script-missing-argument")),
        ("return 'x' .. ARGV[4]", Some("script-missing-argument")),
        ("return redis.call('SET', KEYS[1], tonumber(ARGV[7]) or 60)", None),
        ("if #ARGV > 3 then redis.call('SET', KEYS[1], ARGV[4]) end", None),
        ("return redis.call('KEYS', 'u:*')", Some("script-node-local")),
        ("return redis.pcall('flushdb')", Some("script-node-local")),
    ] {
        assert_verdict(&usual(), lua, rule);
        let is_new = rule.is_some_and(|rule| !["script-cross-slot", "script-unproven-key"].contains(&rule));
        assert!(
            !is_new || analysed(&usual(), lua).iter().all(|found| found.level == Level::Warning),
            "{lua}"
        );
    }
    let strict = format!("rules.script-undeclared-key = 'error'\n{}", usual());
    assert_verdict(&strict, "redis.call('DEL', unpack(KEYS))", None);
    assert_verdict(&strict, "redis.call('DEL', ARGV[3] .. 7)", Some("script-undeclared-key"));
}

#[test]
fn an_unknown_command_is_not_only_told_to_check_its_spelling() {
    let text = |command: &str| rendered(&analysed(&usual(), &format!("redis.call('{command}', KEYS[1])")));
    assert!(
        text("FT.SEARCH").contains("script-unproven-key") && text("FT.SEARCH").contains("module"),
        "{}",
        text("FT.SEARCH")
    );
    assert!(text("JSON.GETT").contains("mean JSON.GET?"), "{}", text("JSON.GETT"));
}

#[test]
fn a_waiver_of_what_cannot_be_told_excuses_no_key_that_is_shown_wrong() {
    let waived = usual() + "allow.script-unproven-key = 'reviewed'";
    let found = analysed(&waived, "redis.call('GET', string.format('total:%d', 3))");
    let verdicts = Vec::from_iter(found.iter().map(|found| (found.rule.name(), found.level)));
    assert_eq!(verdicts, [("script-cross-slot", Level::Error)]);
}

#[test]
fn patterns_and_choices_are_proven() {
    let schema = declared(
        "keys = [{ one_of = ['tags', 'seen'], as = 'source' }, { pattern = 'u:{<id>}:' }]\n\
         args = [{ name = 'base', pattern = 'u:{<id>}:' }, { name = 'bare', pattern = 'u:<id>:' }]",
    );
    assert_verdict(
        &schema,
        "redis.call('SMOVE', KEYS[1], KEYS[2] .. 'seen', 1) redis.call('GET', ARGV[1] .. 'name')",
        None,
    );
    assert_verdict(&schema, "redis.call('GET', ARGV[2] .. 'name')", Some("script-cross-slot"));
    assert_verdict(&schema, "redis.call('GET', KEYS[1])", Some("script-wrong-type"));
}

#[test]
fn bad_entries_are_explained() {
    for (entries, cause) in [
        ("keys = [{ one_of = [], as = 'source' }]", "is empty"),
        ("keys = [{ one_of = ['tags', 'seen'] }]", "`as`"),
        ("keys = [{ one_of = ['tags', 'tags'], as = 'source' }]", "listed twice"),
        ("keys = [{ one_of = ['tags', 'line'], as = 'source' }]", "same fields"),
        ("keys = [{ one_of = ['tags', 'sen'], as = 'source' }]", "`seen`"),
        ("keys = ['name', { pattern = 'u:<id>:' }]", "another slot"),
        ("keys = ['name', { pattern = '{u}:{<id>}:' }]", "another slot"),
        ("keys = ['name']\nargs = [{ name = 'base', pattern = 'u:{<id>}:<item>' }]", "`item` is not one"),
    ] {
        let found = analysed(&declared(entries), "return 1");
        assert!(found.len() == 1 && rendered(&found).contains(cause), "{entries}\n{}", rendered(&found));
    }
}

#[test]
fn a_deliberate_tag_in_the_prefix_takes_one_waiver() {
    let schema = |waiver: &str| {
        format!(
            "schema.prefix = '{{app}}:'\nfields.id = 'u64'\n[keys]\na = 'a:<id>'\nb = 'b:<id>'\nc = 'c:<id>'\n\
             [groups.g]\nkeys = ['a', 'b']\n{waiver}"
        )
    };
    assert!(rules_in(&schema("")).contains(&"constant-tag"));
    assert_eq!(rules_in(&schema("allow.constant-tag = 'one slot on purpose'")), [""; 0]);
}
