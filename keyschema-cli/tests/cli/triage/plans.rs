//! The plan and the findings, on recorded traffic and on some that is made up.

use keyschema_compiler::{
    Source,
    analysis::mapping::{Mapped, Mapping},
    describe,
};
use serde_json::{Value, json};

use super::{capture_of, data, report, triage};
use crate::Folder;

fn outcome(report: &Value) -> [u64; 2] {
    ["fixed_operations", "remaining_operations"].map(|name| report["plan"][name].as_u64().unwrap())
}

pub fn renames(report: &Value) -> Vec<&str> {
    let tags = report["plan"]["tags"].as_array().unwrap();
    tags.iter()
        .flat_map(|tag| tag["renames"].as_array().unwrap())
        .map(|rename| rename["after"].as_str().unwrap())
        .collect()
}

/// Renames the capture's keys from the draft to the tagged draft, and triages that.
#[test]
fn the_tagged_draft_fixes_what_the_plan_says() {
    let capture = data("captures/shop.txt");
    assert_eq!(outcome(&report(&capture)), [244, 135]);
    let [old, new] = [&["--draft"][..], &["--draft", "--tagged"]]
        .map(|args| describe(Source::new("draft", triage(&capture, args).exits(0).out)).unwrap());
    let mapping = Mapping::new(&old, &new);
    let renamed = |word: &str| match mapping.map(word.as_bytes()) {
        Mapped::To(key) => String::from_utf8(key).unwrap(),
        _ => word.to_owned(),
    };
    let after = report(capture.split('"').map(renamed).collect::<Vec<_>>().join("\""));
    assert_eq!(outcome(&after), [0, 135]);
    assert!(renames(&after).is_empty());
}

#[test]
fn a_library_gets_one_finding_and_keeps_its_keys() {
    for (name, library, fixed, left, advice) in [
        ("bullmq", "BullMQ", 153, 0, "{emails}"),
        ("celery", "Celery", 262, 0, "global_keyprefix"),
        ("rq", "RQ", 0, 347, "no setting"),
        ("sidekiq", "Sidekiq", 0, 35, "standalone"),
        ("bull-one-queue", "Bull", 54, 0, "{emails}"),
        ("dramatiq", "dramatiq", 152, 0, "{dramatiq}"),
        ("../traffic/one-prefix-for-all", "Hangfire", 52, 0, "{hangfire}:"),
        ("../traffic/one-queue", "Laravel's queue", 66, 0, "{default}"),
        ("django-redis", "Django's cache", 0, 50, "one node"),
    ] {
        let capture = data(&format!("captures/{name}.txt"));
        let found = report(&capture);
        let [finding] = &found["findings"].as_array().unwrap()[..] else { panic!("{found:#}") };
        assert_eq!((&finding["remedy"]["library"], outcome(&found)), (&json!(library), [fixed, left]));
        assert!(finding["remedy"]["advice"].as_str().unwrap().contains(advice) && renames(&found).is_empty());
        assert_eq!(finding["remedy"]["price"].is_string(), fixed > 0);
        assert!(!triage(&capture, &["--draft", "--tagged"]).exits(0).out.contains("{<"), "{name}");
    }
    triage(data("captures/bullmq-tagged.txt"), &[]).exits(0);
    // A flow over two queues needs the dearer setting, under any prefix.
    let flow = data("captures/bullmq.txt")
        + &capture_of(["MULTI; INCR bull:emails:id; INCR bull:thumbnails:id; EXEC"]);
    let found = report(flow.replace("bull:", "acme:jobs:"));
    assert!(
        outcome(&found) == [154, 0]
            && found["findings"][0]["remedy"]["advice"].as_str().unwrap().contains("prefix:")
    );

    for (commands, library) in [
        (
            "EVAL x 2 lock:7 redisson_lock__channel:{lock:7}; EVAL x 2 lock:8 redisson_lock__channel:{lock:8}; DEL lock:7 lock:8",
            "Redisson",
        ),
        ("EVAL x 4 bull:q:marker bull:q:meta bull:q:id bull:q:events", "BullMQ"),
        ("SADD Coupon:1:idx x; SINTER Coupon:city:a Coupon:status:b", "Spring's @RedisHash"),
        ("DEL products::1 products::2", "Spring's cache"),
        ("DEL asynq:{a}:pending asynq:{b}:pending", "asynq"),
        ("RENAME spring:session:sessions:a1 spring:session:sessions:b2", "Spring Session"),
    ] {
        assert_eq!(report(capture_of([commands]))["findings"][0]["remedy"]["library"], library);
    }
}

#[test]
fn a_library_is_added_without_rust() {
    let folder = Folder::new();
    let text = "name = 'Acme'\nsigns = ['<prefix>acme:<job>']\nowns = ['<prefix>acme:<rest>']\nremedy = 'tag'\n\
                settings = [{ tag = 'prefix', new_prefix = '{a}', advice = 'set it', price = 'Dear.' }]";
    let capture = capture_of(["RENAME acme:1 acme:2"]);
    let found = triage(&capture, &["--library", &folder.write("acme.toml", text), "--format", "json"]).json();
    assert_eq!((&found["findings"][0]["remedy"]["library"], outcome(&found)), (&json!("Acme"), [1, 0]));
    assert!(
        triage(&capture, &["--library", &folder.write("bad.toml", "name = 1")])
            .exits(2)
            .err
            .contains("bad.toml")
    );
}

#[test]
fn each_kind_of_fault_gets_its_own_way_out() {
    for (name, kinds, words) in [
        ("watch-elsewhere", &["tag"][..], "ledger:{<id>}"),
        ("module-keys", &["tag", "tag"], "seen:{<id>}"),
        ("other-databases", &["one-database"; 4], "database 0 only"),
        ("keys-and-scan", &[], "KEYS (1), SCAN (1)"),
        ("version-is-no-id", &["batch"], "left for a change of code"),
        ("shared-word", &["tag"], "only 5 values"),
        ("empty-key", &["empty-key"], "the empty key is the fault"),
        ("values-in-keys", &["move-to-argv"], "KEYS[2] or KEYS[3]"),
        ("prefix-only-on-keys", &["add-prefix"], "`{app}`"),
        ("one-hot-tag", &[], "{search} takes 98%"),
        ("serialized-keys", &["tag"], "StringRedisSerializer"),
        ("tag-that-fixes-nothing", &["split"], "left for a change of code"),
        ("address-between-dots", &["tag"], "limiter.{<ip>}.tokens"),
        ("compact-date", &["batch"], "left for a change of code"),
        ("word-in-keys", &["move-to-argv"; 2], "KEYS[2]"),
        ("one-hot-key", &[], "The key catalog-cache takes"),
        ("no-cluster-flag", &["drop-flag"; 2], "with the flag no-cluster"),
        ("expiry-listener", &["listen-everywhere"], "every master"),
    ] {
        let capture = data(&format!("traffic/{name}.txt"));
        let found = report(&capture);
        assert_eq!(
            Vec::from_iter(found["findings"].as_array().unwrap().iter().map(|row| &row["remedy"]["kind"])),
            kinds,
            "{name}"
        );
        let text = triage(&capture, &[]).exits(i32::from(!kinds.is_empty())).out;
        assert!(text.contains(words), "{text}");
    }
    let draft = triage(data("traffic/module-keys.txt"), &["--draft"]).out;
    assert!(draft.matches("type = \"json\"").count() == 2 && draft.contains("type = \"bloom\""), "{draft}");
    let load = &triage(data("traffic/one-hot-tag.txt"), &["--nodes", "6", "--format", "json"]).json()["load"];
    assert_eq!(
        (load["nodes"].as_array().unwrap().len(), &load["busiest_tags"][0]["share"]),
        (6, &json!(0.98))
    );
}

#[test]
fn remedies_do_not_conflict_and_part_nothing() {
    let plan = |commands: &[(u32, &str)]| {
        let turns = commands.iter().flat_map(|&(times, words)| {
            (0..times).map(move |turn| {
                words
                    .replace('#', &(1000 + 7 * turn).to_string())
                    .replace('$', &(5000 + 3 * turn).to_string())
            })
        });
        let found = report(capture_of(turns));
        (outcome(&found), renames(&found).join(" "))
    };
    // `like` can have one tag, and gets the one that fixes more.
    assert_eq!(
        plan(&[
            (20, "MULTI; SET like:#:$ 1; INCR post:$:likes; EXEC"),
            (30, "MULTI; SET like:#:$ 1; INCR user:#:likes; EXEC")
        ]),
        ([30, 20], "like:{<id>}:<id> user:{<id>}:likes".to_owned())
    );
    assert_eq!(
        plan(&[(20, "MGET {user:#}:a {user:#}:b"), (20, "MGET {user:#}:a user:#:c")]),
        ([20, 0], "{user:<id>}:c".to_owned())
    );
    assert_eq!(plan(&[(20, "GET a:{#}"), (20, "RENAME a:# b:#")]), ([0, 20], String::new()));
    // Another tag for `line` would part it from its order.
    assert_eq!(
        plan(&[(5, "MGET order:{#} line:{#}:$"), (40, "RENAME line:{#}:$ item:$")]),
        ([0, 40], String::new())
    );
    assert_eq!(plan(&[(30, "MGET app:2:a:# app:2:b:$")]), ([0, 30], String::new()));
    assert_eq!(
        plan(&[(30, "MULTI; INCR hits:179821#; INCR errors:179821#; EXEC")]),
        ([0, 30], String::new())
    );
}

#[test]
fn batches_that_mix_many_families_give_few_findings() {
    let mut rng = fastrand::Rng::with_seed(5);
    let names: Vec<String> = (0..40).map(|_| (0..6).map(|_| rng.lowercase()).collect()).collect();
    let mget = |_| {
        (0..rng.usize(2..6)).fold("MGET".to_owned(), |words, _| {
            format!("{words} {}:{}", names[rng.usize(..40)], rng.u32(..1_000_000))
        })
    };
    let found = report(capture_of((0..50_000).map(mget)));
    let findings = found["findings"].as_array().unwrap();
    assert!(
        findings.len() <= 3 && findings[0]["shapes"].as_array().unwrap().len() == 40,
        "{}",
        findings.len()
    );
    assert_eq!(
        Some(findings.iter().map(|row| row["count"].as_u64().unwrap()).sum()),
        found["failing_operations"].as_u64()
    );
    assert!(found["failing_operations"].as_u64() > Some(49_990) && found["plan"]["estimated"] == true);
}

#[test]
fn every_rename_earns_its_place() {
    for name in ["traffic/tag-that-fixes-nothing", "traffic/compact-date", "captures/symfony"] {
        assert_eq!(renames(&report(data(&format!("{name}.txt")))), [""; 0], "{name}");
    }
    let renamed = |commands: &str| renames(&report(capture_of([commands]))).join(" ");
    // A queue's name is the tag, for all of its keys; the application's prefix is none.
    assert_eq!(
        renamed("RPOPLPUSH app:jobs:mail app:jobs:mail:taken; LLEN app:jobs:mail:dead; GET app:config"),
        "app:jobs:{mail} app:jobs:{mail}:taken app:jobs:{mail}:dead"
    );
    assert_eq!(renamed("RPOPLPUSH app:new app:taken; GET app:config"), "app:{new} app:{new}:taken");
    let sampled = report(capture_of(
        (0..3000).map(|id| format!("MULTI; INCR a:{}:x:{id}; INCR b:{}:y; EXEC", id % 7, id % 7)),
    ));
    assert!(
        sampled["plan"]["tags"][0]["price"].as_str().unwrap().contains("at least 7 values"),
        "{sampled:#}"
    );
}

#[test]
fn a_setting_that_is_on_is_not_advised_again() {
    let celery = "SET {celery}unacked_mutex 1; GET {celery}_celery-task-meta-1; SADD {celery}_kombu.binding.mail x; MULTI; EXISTS mail; EXISTS mail\\x06\\x163; EXEC";
    let found = report(capture_of([celery]));
    let advice = found["findings"][0]["remedy"]["advice"].as_str().unwrap();
    assert!(outcome(&found) == [0, 1] && advice.contains("EXISTS") && !advice.contains("set `"), "{found:#}");
    let draft = triage(capture_of([celery]), &["--draft"]).out;
    assert!(draft.contains("celery_result = { pattern = \"{celery}_celery-task-meta-<task>\""), "{draft}");
}
