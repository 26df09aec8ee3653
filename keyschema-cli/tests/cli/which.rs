//! `which`.

use serde_json::json;

use crate::{Folder, command, finish, keyschema};

const SHOP: &str = "schemas/shop.toml";

#[test]
fn the_manual_shows_real_answers() {
    let out = keyschema(&["which", SHOP, "order:{20240002}:status", "order:20240002:status"]).exits(1).out;
    assert!(
        std::fs::read_to_string("../docs/cli.md").unwrap().contains(&format!("```text\n{out}```")),
        "{out}"
    );
}

#[test]
fn keys_come_from_arguments_or_from_lines_as_redis_cli_lists_them() {
    let lines = b"\xef\xbb\xbfleaderboard:30d\r\n\n 2) \"shop:42:info\"\n'friends:100'\n\"item:{caf\\xc3\\xa9}:review:7\"";
    let report =
        finish(&mut command(&["which", "schemas/shop.toml", "--format", "json"]), lines).exits(0).json();
    let summary = |key: &serde_json::Value| json!([key["key"], key["family"], key["fields"], key["spread"]]);
    assert_eq!(
        Vec::from_iter(report["keys"].as_array().unwrap().iter().map(summary)),
        [
            json!(["leaderboard:30d", "leaderboard", {"window": "30d"}, false]),
            json!(["shop:42:info", "shop_info", {"shop_id": "42"}, true]),
            json!(["friends:100", "friends", {"user_id": "100"}, false]),
            json!(["item:{café}:review:7", "item_review", {"sku": "café", "review_id": "7"}, false]),
        ]
    );
    assert_eq!(report["keys"][2]["slot"], keyschema_runtime::slot("friends:100"));
    keyschema(&["which", SHOP]).exits(2);
}

#[test]
fn an_undeclared_key_gets_the_nearest_families_and_the_place_where_it_leaves_them() {
    for (key, nearest) in [
        ("itme:{tea}:price", json!(["item_price", 2, "`em:{`"])),
        ("friends:007", json!(["friends", 8, "a value of <user_id> (u64)"])),
        ("leaderboard:90d", json!(["leaderboard", 12, "a value of <window> (enum)"])),
        ("profile:1:old", json!(["profile", 9, "the end"])),
        ("user:{1}:nam", json!(["user_name", 12, "`e`"])),
        ("\x1b[31mnothing alike", json!([null, null, null])),
    ] {
        let report = keyschema(&["which", SHOP, key, "--format", "json"]).exits(1).json();
        let (answer, near) = (&report["keys"][0], &report["keys"][0]["nearest"][0]);
        assert_eq!(
            (&answer["family"], json!([near["family"], near["at"], near["expected"]])),
            (&json!(null), nearest),
            "{key}"
        );
        assert!(!keyschema(&["which", SHOP, key]).out.contains('\x1b'));
    }
}

#[test]
fn a_schema_that_breaks_rules_still_answers_and_names_every_family_that_fits() {
    let folder = Folder::new();
    let schema =
        folder.write("keys.toml", "fields.id = 'escaped'\nkeys = { job = 'job:<id>', meta = 'job:meta' }");
    let report = keyschema(&["which", &schema, "job:meta", "job:a%3Ab", "--format", "json"]).exits(0).json();
    assert_eq!(
        json!([report["keys"][0]["family"], report["keys"][0]["also"], report["keys"][1]["fields"]]),
        json!(["meta", ["job"], {"id": "a:b"}])
    );
}

#[test]
fn the_family_with_the_most_literal_text_answers_for_a_key_as_a_log_has_it() {
    for text in [
        "friends:9041",
        "friends:9041,",
        "b'friends:9041',",
        r#"1798218739.1 [0 [::1]:5] "SADD" "friends:9041" "7""#,
        r#"redis-1  | 1798218739.1 [0 lua] "EVALSHA" "a\" " "1" "friends:9041" "profile:5""#,
    ] {
        let report = keyschema(&["which", "schemas", text, "--format", "json"]).exits(0).json();
        assert_eq!(
            json!([report["keys"][0]["key"], report["keys"][0]["family"]]),
            json!(["friends:9041", "friends"]),
            "{text}"
        );
    }
    assert!(keyschema(&["which", "schemas", "price"]).out.contains("no fixed text, so this is a guess"));
}

#[test]
fn a_line_of_monitor_gives_its_commands_keys_and_nothing_else() {
    let which = |text: &str| keyschema(&["which", "schemas/shop.toml", text, "--format", "json"]);
    let line = |words: &str| format!("1.5 [0 10.0.0.1:5] \"{}\"", words.replace(' ', "\" \""));
    for (text, keys) in [
        (line("SET usr:1:name profile:5"), json!(["usr:1:name"])),
        (line("MGET user:{1}:name usr:2"), json!(["user:{1}:name", "usr:2"])),
        (line("memory usage order:7"), json!(["order:7"])),
        (line("XREADGROUP GROUP g c STREAMS a b > >"), json!(["a", "b"])),
        ("user:1:name,".to_owned(), json!(["user:1:name"])),
    ] {
        let report = which(&text).exits(1).json();
        assert_eq!(
            json!(Vec::from_iter(report["keys"].as_array().unwrap().iter().map(|entry| &entry["key"]))),
            keys
        );
    }
    for words in ["AUTH hunter2", "PING"] {
        let run = which(&line(words)).exits(2);
        assert!(run.err.contains("no key") && run.out.is_empty(), "{}", run.err);
    }
}
