//! Drafts have about as many families as a person would declare, and describe every key.

use fastrand::Rng;
use keyschema_compiler::{Source, analysis::matcher::Matcher, check, describe};

use super::{capture_of, data, triage};

/// The draft, which is known to pass `check` with and without tags, and its number of families.
fn draft(capture: &str) -> (String, usize) {
    let [plain, tagged] =
        [&["--draft"][..], &["--draft", "--tagged"]].map(|args| triage(capture, args).exits(0).out);
    let names = [&plain, &tagged].map(|draft| {
        assert!(check([Source::new("draft", draft.as_str())]).diagnostics.is_empty(), "{draft}");
        let tables: toml::Table = draft.parse().unwrap();
        ["keys", "fields"].map(|table| Vec::from_iter(tables[table].as_table().unwrap().keys().cloned()))
    });
    assert_eq!(names[0], names[1]);
    (plain, names[0][0].len())
}

#[test]
fn recorded_captures() {
    for (name, families) in
        [("shop", 19), ("bullmq", 26), ("celery", 15), ("rq", 25), ("django-redis", 7), ("connect-redis", 1)]
    {
        let (text, count) = draft(&data(&format!("captures/{name}.txt")));
        assert!(4 * count.abs_diff(families) <= families, "{count} families:\n{text}");
        assert!(!text.contains("guibslb4") && !text.contains("LHJi5"), "a session id is in:\n{text}");
    }
    let (text, _) = draft(&data("captures/bullmq-tagged.txt"));
    assert!(
        text.contains("[groups.queue_keys]") && !text.contains("colocate") && !text.contains("unneeded-tag"),
        "{text}"
    );
}

#[test]
fn a_family_is_not_named_after_a_method_of_its_group() {
    for word in ["new", "place", "slot", "scan_patterns", "clone", "into", "try_into"] {
        let (text, _) = draft(&capture_of([format!("MGET {word}:{{42}} visits:{{42}}")]));
        assert!(text.contains(&format!("key_{word} = ")), "{text}");
    }
}

fn fill(template: &str, rng: &mut Rng) -> String {
    let mut from = |alphabet: &str, len: usize| {
        (0..len).map(|_| rng.choice(alphabet.chars().collect::<Vec<_>>()).unwrap()).collect::<String>()
    };
    let (digits, lower, upper) = ("0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    let hex = &format!("{digits}abcdef");
    let word =
        |words: &str, pick: String| words.split(' ').cycle().nth(pick.parse().unwrap()).unwrap().to_owned();
    [
        ("<id>", format!("1{}", from(digits, 5))),
        ("<sku>", format!("{}-{}{}", from(upper, 3), from(digits, 4), from(upper, 1))),
        ("<part>", format!("{}-{}-{}", from(lower, 2), from(digits, 4), from("sml", 1))),
        ("<token>", from(&format!("{digits}{lower}{upper}-_"), 22)),
        ("<short>", from(&format!("{digits}{lower}{upper}"), 7)),
        ("<ulid>", format!("01J{}", from(&format!("{digits}{upper}"), 23))),
        (
            "<ip>",
            if from("46", 1) == "4" {
                format!("10.0.{}.1", from(digits, 1))
            } else {
                format!("2001:db8::a{}:{}", from(hex, 3), from("123", 1))
            },
        ),
        ("<login>", from(lower, 6)),
        ("<sha>", from(hex, 40)),
        ("<tenant>", word("acme globex initech umbrella hooli", from(digits, 2))),
        ("<queue>", word("mail reports billing", from(digits, 2))),
    ]
    .iter()
    .fold(template.to_owned(), |text, (field, value)| text.replace(field, value))
}

#[test]
fn made_up_layouts_in_small_and_large_captures() {
    for (layout, families) in [
        (
            "GET stock:<sku>; GET part:<part>:price; GET sess:<token>; INCR rate:<ip>:hits; GET url:<short>; GET event:<ulid>",
            6,
        ),
        (
            "GET user:<login>:name; GET user:<login>:bio; SMEMBERS user:<login>:follows; GET blob:<sha>; GET csrf_<token>",
            5,
        ),
        (
            "HGETALL t:<tenant>:user:<id>; GET t:<tenant>:plan; LLEN t:<tenant>:order:<id>:items; GET t:<tenant>:seq; GET version",
            5,
        ),
        (
            "LLEN jobs:wait:<queue>; ZCARD jobs:retry:<queue>; SCARD jobs:workers:<queue>; HGETALL jobs:job:<id>",
            4,
        ),
        (
            "GET app:user:<id>; GET app:shop:<id>; GET app:cart:<id>; GET app:item:<id>; GET app:post:<id>; GET app:feed:<id>; GET app:poll:<id>",
            7,
        ),
        ("MGET u:<id>:a u:<id>:bio u:<id>:city u:<id>:dob u:<id>:mail u:<id>:fax u:<id>:geo u:<id>:home", 8),
        ("MULTI; SADD room:<queue>:members x; RPUSH room:<queue>:log x; EXEC", 2),
        ("DEL inbox:<login>:unread inbox:<login>:last", 2),
    ] {
        for turns in [12, 400] {
            let mut rng = Rng::with_seed(turns);
            let commands: Vec<_> = (0..turns).map(|_| fill(layout, &mut rng)).collect();
            let (text, count) = draft(&capture_of(&commands));
            assert!(4 * count.abs_diff(families) <= families, "{turns} turns of {layout}:\n{text}");
            let schema = [describe(Source::new("draft", text.as_str())).unwrap()];
            let matcher = Matcher::new(&schema, true);
            for key in commands
                .iter()
                .flat_map(|words| words.split([' ', ';']))
                .filter(|word| word.contains([':', '_']))
            {
                assert!(matcher.family_of(key.as_bytes()).is_some(), "{key} is not in:\n{text}");
                assert!(!key.starts_with("sess:") || !text.contains(&key[10..20]), "{key} is in:\n{text}");
            }
        }
    }
}

#[test]
fn any_keys_give_a_valid_draft() {
    let pieces = [
        ":",
        ":",
        "{",
        "}",
        "a",
        "job",
        "7",
        "007",
        "<",
        ">",
        "é",
        "\\xff",
        "\\n",
        "-",
        "2024-01-31",
        "SKU-1A",
        "::1",
        "\\\"",
        "rq:",
        "@x.y",
    ];
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        let keys: Vec<String> = (0..12)
            .map(|_| (0..rng.usize(1..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect())
            .collect();
        let mut command = |_| {
            let [one, other] =
                [(); 2].map(|()| keys[rng.usize(..keys.len())].replace('7', &rng.u8(..3).to_string()));
            format!("{} {one} {other}", ["RENAME", "MGET"][rng.usize(..2)])
        };
        draft(&capture_of((0..30).map(&mut command)));
    }
}

#[test]
fn two_keys_that_share_a_slot_by_chance_make_no_group() {
    let slot_of = |id: &u32| keyschema_runtime::slot(format!("profile:{id}"));
    let twin = (1001..).find(|id| slot_of(id) == slot_of(&1000)).unwrap();
    let (text, _) = draft(&capture_of((twin..twin + 30).map(|id| format!("MGET profile:1000 profile:{id}"))));
    assert_eq!(text.matches("[groups.").count(), text.matches("colocate = false").count(), "{text}");
}

#[test]
fn no_family_takes_every_key_and_unrelated_ids_are_two_fields() {
    let draft = |capture: String| triage(capture, &["--draft"]).exits(0).out;
    let locks = draft(data("traffic/one-lock-among-own-keys.txt"));
    assert!(locks.contains("\"lock:order:<order_id>\"") && !locks.contains("\"<name>\""), "{locks}");
    assert!(!draft(data("captures/celery.txt")).contains("\"<queue>\""));
    let two = draft(capture_of(
        (0..20).map(|at| format!("GET shop:item:{}; GET blog:item:{}", 1000 + 37 * at, 900_000 + 41 * at)),
    ));
    assert!(two.contains("<item_id>") && two.contains("<item_id_2>"), "{two}");
    assert!(draft(data("captures/symfony.txt")).contains("app:product_<product_id>"));
    assert_eq!(draft(data("captures/flask.txt")).matches("pattern = \"flask_cache_<").count(), 1);
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn migrate_takes_the_drafts_of_serialized_keys_and_moves_them_all() {
    let [old, new] = [&["--draft"][..], &["--draft", "--tagged"]]
        .map(|args| triage(data("traffic/serialized-keys-to-move.txt"), args).exits(0).out);
    let server = test_servers::Server::standalone(&[]);
    for text in ["userPrefs:10001", "points:10001"] {
        let key = [&b"\xac\xed\x00\x05t\x00"[..], &[text.len() as u8], text.as_bytes()].concat();
        redis::cmd("SET").arg(key).arg(1).exec(&mut server.connect()).unwrap();
    }
    crate::migrate::Change::new(&old, &new).run(&format!("--url {} --apply", server.url())).exits(0);
    assert_eq!(server.run("EXISTS userPrefs:{10001} points:10001"), Ok(2));
}
