//! Whose keys they are, with and without `--source`, and what the user's client does with them.

use serde_json::{Value, json};

use super::{capture_of, data, plans::renames, report, triage};
use crate::Folder;

fn for_users(commands: &str) -> String {
    capture_of((1000..1020).map(|id| commands.replace('#', &id.to_string())))
}

fn with_source(capture: &str, files: &[(&str, &str)], more: &[&str]) -> Value {
    let folder = Folder::new();
    for (name, code) in files {
        std::fs::create_dir_all(std::path::Path::new(&folder.path(name)).parent().unwrap()).unwrap();
        folder.write(name, code);
    }
    triage(capture, &[&["--source", &folder.path(""), "--format", "json"], more].concat()).json()
}

fn lines(places: &Value) -> Vec<String> {
    let line = |place: &Value| {
        format!("{}:{}", place["file"].as_str().unwrap().rsplit('/').next().unwrap(), place["line"])
    };
    places.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn only_what_the_code_spells_is_renamed() {
    let capture = for_users(
        "MGET shop:trip:#:fare shop:trip:#:driver; RENAME shop:jobs:mail:# shop:jobs:mail:done; RENAME beat:# pulse:#",
    );
    let other = "x = 'beat:' + id + 'pulse:' + id; y = `beat:${id}`; z = `pulse:${id}`";
    for code in [
        &[(
            "Trips.java",
            "String fare = \"shop:trip:\" + id + \":fare\";\nString.format(\"shop:trip:%d:driver\", id);",
        )][..],
        &[
            ("keys.py", "APP = 'shop'\nTRIP = APP + ':trip:'"),
            ("trips.py", "f'{TRIP}{id}:fare'\nTRIP + str(id) + ':driver'"),
        ],
        &[(
            "trips.ts",
            "new Redis({ keyPrefix: 'shop:' });\nget(`trip:${id}:fare`, ['trip', id, 'driver'].join(':'))",
        )],
        &[
            ("app.yml", "redis:\n  key-prefix: shop"),
            ("Trips.php", "$a = 'trip:' . $id . ':fare'; $b = \"trip:$id:driver\";"),
        ],
        &[(
            "trips.go",
            "fmt.Sprintf(\"%s:trip:%d:fare\", env, id)\nfmt.Sprintf(\"%s:trip:%d:driver\", env, id)",
        )],
        &[(
            "Keys.java",
            "String APP = \"shop\", TRIP = \"trip\", SEP = \":\";\nAPP + SEP + TRIP + SEP + id + SEP + \"fare\";\nAPP + SEP + TRIP + SEP + id + SEP + \"driver\";",
        )],
        &[("trips.py", "make_key('shop', 'trip', id, 'fare')\nmake_key('shop', 'trip', id, 'driver')")],
        &[("trips.go", "const ns = \"shop:trip\"\nfmt.Sprintf(\"%s:%d:%s\", ns, id, part)")],
        &[(
            "trips.js",
            "new Redis({ keyPrefix: process.env.P }); mget(`trip:${id}:fare`, `trip:${id}:driver`)",
        )],
        &[("trips.rb", "def trip(id) = \"shop:trip:#{id}\"\nmget(trip(id) + ':fare', trip(id) + ':driver')")],
    ] {
        let noise = [
            ("node_modules/lib/a.js", other),
            (".gitignore", "made/"),
            ("made/b.js", other),
            ("c.js", "// 'beat:' + id\n/* `pulse:${id}` */"),
        ];
        let found = with_source(&capture, &[code, &noise].concat(), &[]);
        assert_eq!(renames(&found), ["shop:trip:{<id>}:fare", "shop:trip:{<id>}:driver"], "{code:?}");
        let owners = Vec::from_iter(
            found["findings"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| json!([row["owner"], row["remedy"]["namespace"], row["fixed"]])),
        );
        for expected in
            [json!(["you", null, 20]), json!(["unknown", "shop:jobs", 20]), json!(["unknown", "", 0])]
        {
            assert!(owners.contains(&expected), "{code:?}: {owners:?}");
        }
    }
    assert!(triage(&capture, &["--source", "no-such-folder"]).exits(2).err.contains("no-such-folder"));
    assert!(triage(&capture, &[]).exits(1).out.contains("assumed to be yours"));
}

#[test]
fn a_finding_has_its_calls_and_the_lines_that_spell_its_keys() {
    let keys = "def fare_key(id):\n    return f'trip:{id}:fare'\n\nDRIVER = 'trip:%d:driver'\n";
    let gap = "\n".repeat(20);
    let trips = format!(
        "from keys import *\nr.mget(fare_key(id), DRIVER % id){gap}r.mget(f'user:{{id}}', other){gap}r.get(fare_key(id))"
    );
    let found = with_source(
        &for_users("MGET trip:#:fare trip:#:driver"),
        &[("keys.py", keys), ("trips.py", &trips)],
        &[],
    );
    assert_eq!(lines(&found["findings"][0]["calls"]), ["trips.py:2"]);
    assert_eq!(lines(&found["findings"][0]["spellings"]), ["keys.py:2", "keys.py:4"]);
}

#[test]
fn an_unknown_library_gets_one_tag_or_a_server_of_its_own() {
    let unknown = |name: &str, prefix: &str| {
        data(name)
            .replace(prefix, "acme")
            .replace("meta-paused", "on-hold")
            .replace("__", "")
            .replace("dequeued", "taken")
    };
    for (capture, code, advice, fixed) in [
        (unknown("captures/bull-one-queue.txt", "bull"), "new Queue('emails')", "`{emails}`", 54),
        (unknown("captures/bull-one-queue.txt", "bull"), "new Queue(name)", "`{acme}`", 54),
        (unknown("captures/dramatiq.txt", "dramatiq"), "actor(queue_name='emails')", "`{acme}`", 152),
        (unknown("traffic/one-prefix-for-all.txt", "hangfire"), "x = 'default'", "`{acme}`", 52),
        (data("captures/cacheops.txt"), "x = 'q'", "no common prefix", 0),
    ] {
        let found = with_source(&capture, &[("app.js", code)], &[]);
        let [finding] = &found["findings"].as_array().unwrap()[..] else { panic!("{found:#}") };
        let text = finding["remedy"]["advice"].as_str().unwrap();
        assert!(
            text.contains(advice) && text.contains("standalone") && finding["fixed"] == fixed,
            "{finding:#}"
        );
        assert!(renames(&found).is_empty() && finding["remedy"]["price"].is_string() == (fixed > 0));
    }
    let found = report(unknown("traffic/one-prefix-for-all.txt", "hangfire"));
    let (offer, left) = (&found["plan"]["prefix_tags"][0], &found["plan"]["remaining_operations"]);
    assert_eq!((&offer["prefix"], &offer["more_fixed_operations"]), (&json!("acme"), left));
}

#[test]
fn springs_refusal_of_multi_is_never_fixed_by_tags() {
    let capture = for_users(
        "MULTI; INCR wallet:#:balance; LPUSH wallet:#:ledger 1; EXEC; MULTI; INCR hits; EXEC; DEL cart:# cart:1#",
    );
    let with = |client| triage(&capture, &["--client", client, "--format", "json"]).exits(1).json();
    let rows = |report: &Value| {
        Vec::from_iter(report["findings"].as_array().unwrap().iter().map(|row| {
            format!("{} {} {}", row["remedy"]["kind"], row["effect"], row["fixed"]).replace('"', "")
        }))
    };
    assert_eq!(rows(&with("spring")), ["batch splits 0", "script throws 0", "script throws 0"]);
    assert_eq!(renames(&with("spring")), ["wallet:{<id>}:balance", "wallet:{<id>}:ledger"]);
    assert_eq!(rows(&with("ioredis")), ["batch throws 0", "tag throws 20"]);
    let text = triage(&capture, &["--client", "go-redis"]).out;
    assert!(text.contains("client.Pipelined") && !text.contains("Rust"), "{text}");
    triage(capture_of(["KEYS *"]), &["--client", "ioredis"]).exits(1);
    triage(capture_of(["KEYS *"]), &["--client", "lettuce"]).exits(0);
}

#[test]
fn a_glance_at_a_librarys_keys_does_not_make_them_yours_nor_a_common_prefix_yours_the_librarys() {
    let jobs = for_users(
        "RPOPLPUSH app:mail:waiting app:mail:active; MULTI; HSET app:mail:#:data a 1; LPUSH app:mail:waiting #; EXEC",
    );
    for code in
        ["cacheKey = (k) => `app:${k}`", "llen(`app:${name}:waiting`)", "new Queue({ prefix: `app:${env}` })"]
    {
        let found = with_source(&jobs, &[("a.js", &format!("new Queue('mail');\n{code}"))], &[]);
        let [finding] = &found["findings"].as_array().unwrap()[..] else { panic!("{found:#}") };
        assert!(
            finding["owner"] == "unknown"
                && finding["remedy"]["advice"].as_str().unwrap().contains("`{mail}`"),
            "{code}"
        );
    }

    let own = for_users("MGET bull:emails:sent:#:count bull:emails:sent:#:last");
    let code = [("a.js", "mget(`bull:emails:sent:${id}:count`, `bull:emails:sent:${id}:last`)")];
    let tagged = ["bull:emails:sent:{<id>}:count", "bull:emails:sent:{<id>}:last"];
    assert_eq!(renames(&with_source(&(data("captures/bullmq.txt") + &own), &code, &[])), tagged);
    assert_eq!(renames(&report(data("captures/bullmq-tagged.txt") + &own)), tagged);
}
