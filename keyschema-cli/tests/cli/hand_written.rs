//! `check --source`.

use crate::{Folder, Run, keyschema};

const SCHEMA: &str = "fields = { trip_id = 'u64', name = 'str' }
    groups.trip.keys = ['fare', 'driver']
    [keys]
    fare = 'trip:{<trip_id>}:fare'
    driver = 'trip:{<trip_id>}:driver'
    job = 'job:<name>'
    board = 'leaderboard'
    old = { pattern = 'old:<trip_id>', allow.hand-written-key = 'on its way out' }
    ";

fn check(schema: &str, files: &[(&str, &str)], more: &[&str]) -> Run {
    let folder = Folder::new();
    files.iter().for_each(|(name, code)| drop(folder.write(name, code)));
    keyschema(&[&["check", &folder.write("keys.toml", schema), "--source", &folder.path("")], more].concat())
}

fn found(schema: &str, file: &str, code: &str) -> Vec<serde_json::Value> {
    let mut diagnostics = check(schema, &[(file, code)], &["--format", "json"]).json()["diagnostics"]
        .as_array()
        .unwrap()
        .clone();
    diagnostics.retain(|found| found["rule"] == "hand-written-key");
    diagnostics
}

#[test]
fn each_way_to_spell_a_key_gets_its_line_and_the_call_to_use() {
    for (file, code, call, lacks_tag) in [
        ("A.java", "get(\"trip:\" + id + \":fare\");", "Keys.Fare.key(tripId)", true),
        ("A.java", "get(String.format(\"trip:{%d}:driver\", id));", "Keys.Driver.key(tripId)", false),
        ("com/vendor/A.java", "/* DO NOT EDIT */ get(\"job:\" + a);", "Keys.Job.key(name)", false),
        ("a.go", "fmt.Sprintf(\"job:%s\", name)", "keys.JobKey(name)", false),
        ("a.ts", "get(`trip:{${trip.id}}:fare`)", "Fare.key(tripId)", false),
        ("a.py", "get(f'trip:{id}:fare')", "Fare.key(trip_id)", true),
        ("a.py", "get('trip:{7}:fare')", "Fare.key(trip_id)", false),
        ("a.py", "JOB = 'job:'", "Job.key(name)", false),
        ("a.py", "job_key_prefix = 'job:'", "Job.key(name)", false),
        ("a.py", "redis.zadd('leaderboard', scores)", "Board.key()", false),
        ("a.rs", "format!(\"trip:{{{id}}}:fare\")", "Fare::key(trip_id)", false),
    ] {
        let [found] = &found(SCHEMA, file, &format!("\n{code}\n"))[..] else { panic!("{code}") };
        assert!(
            found["line"] == 2
                && found["file"].as_str().unwrap().ends_with(file)
                && found["level"] == "warning"
        );
        assert_eq!(found["help"][0], format!("use `{call}`"));
        assert_eq!(
            found["notes"][0].as_str().is_some_and(|note| note.contains("old, untagged form")),
            lacks_tag,
            "{code}"
        );
    }
    let prefixed = format!("schema.prefix = 'shop:'\n{SCHEMA}");
    let code = "TRIP = 'shop:trip:'\nTRIP + id + ':fare'\nf'{prefix}:job:{name}'\nf'job:{name}'";
    assert_eq!(
        Vec::from_iter(found(&prefixed, "a.py", code).iter().map(|found| found["line"].clone())),
        [2, 3, 4]
    );
}

#[test]
fn what_is_no_key_or_is_waived_is_left_alone() {
    let code = "import redis
        # f'trip:{id}:fare'
        emit('job:started'); title = 'leaderboard'; log(f'job: {name}'); get(f'trip:{id}:fares'); get(f'old:{id}')
        print('job:', name); log.info('job:%s', name); raise ValueError('job:' + name)
        get(f'job:{name}')  # keyschema: allow
        # keyschema: allow, since it is another server's
        get(f'job:{name}')";
    assert_eq!(found(SCHEMA, "a.py", code), [(); 0].map(serde_json::Value::from));
    assert_eq!(found(SCHEMA, "a.py", &format!("{code}\nget(f'job:{{name}}')")).len(), 1);
    for folder in ["tests/languages/clients", "examples/spring/src", "schemas"] {
        keyschema(&["check", "schemas/shop.toml", "--source", folder, "--deny-warnings"]).exits(0);
    }
}

#[test]
fn it_has_the_levels_and_formats_of_check() {
    let schema = "fields.id = 'u64'\nkeys.user = 'user:<id>'\n";
    let files = [("a.js", "get('user:' + id)")];
    assert!(check(schema, &files, &[]).exits(0).out.contains("^^^^^^^^^^^^ it spells `user:<id>`"));
    assert!(
        check(schema, &files, &["--deny-warnings", "--format", "github"])
            .exits(1)
            .out
            .contains("a.js,line=1,col=5,title=hand-written-key")
    );
    let folder = Folder::new();
    let utf_16 = "\u{feff}get('user:' + id)".encode_utf16().flat_map(u16::to_le_bytes);
    std::fs::write(folder.path("a.js"), Vec::from_iter(utf_16)).unwrap();
    keyschema(&[
        "check",
        &folder.write("keys.toml", schema),
        "--source",
        &folder.path(""),
        "--deny-warnings",
    ])
    .exits(1);
    check(&format!("{schema}rules.hand-written-key = 'error'"), &files, &[]).exits(1);
    check(&format!("{schema}rules.hand-written-key = 'off'"), &files, &["--deny-warnings"]).exits(0);
    keyschema(&["check", "schemas/shop.toml", "--source", "no-such-folder"]).exits(2);
}
