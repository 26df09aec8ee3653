//! What servers refuse to load or to run, whatever its keys.

use keyschema_compiler::Level;
use test_servers::Server;

use crate::{
    lua::{SCHEMA, analysed},
    rendered,
};

fn list(count: usize, item: impl Fn(usize) -> String, separator: &str) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_script_passes_only_if_the_server_loads_it() {
    let written = [
        "#!/usr/bin/env lua\nreturn 1",
        "#!lua\nreturn 1",
        "#!lua\r\nreturn 1",
        "#!lua",
        "#! lua\nreturn 1",
        "#!lua name=library\nreturn 1",
        "#!lua flags=\nreturn 1",
        "#!lua flags=no-writes,allow-stale flags=allow-oom,allow-cross-slot-keys\nreturn 1",
        "#!lua flags=no-writes,\nreturn 1",
        "#!lua flags=no-write\nreturn 1",
        "\n#!lua\nreturn 1",
        "redis.call\n('PING')",
        "redis.call -- why\n  ('PING')",
        "redis.call(\n'PING')",
        "redis.call\n'PING'",
        "redis\n.call('PING')",
        "local a = KEYS[1]\n(redis.call)('PING')",
        "local a = KEYS[1];\n(redis.call)('PING')",
        "local a = 1\n(redis.call)('PING')",
        "local a = KEYS[1]:len\n()",
        "local function f\n() return f end f [[a\nb]] ()",
        "local t = { type\n(1) }",
        "local t = { a = type\n(1) }",
        "local t = { (type)\n(1) }",
        "local function f() return ... end",
        "local function f(...) return function() return ... end end",
        "return ...",
        "break",
        "while true do local f = function() break end end",
        "repeat if true then break end until true",
        "for i = 1, 2 do end do break end",
        "return 'a'..1..'b'",
        "return 0x1..'b', 1e1..'b', 1 ..'b', 1., .5",
        "if 1==1then end",
        "return 0b1",
        "return 1e",
        "return 0x",
        "return '\\256'",
        "return '\\255', '\\x41', '\\z'",
        "return 'a\nb'",
        "return 1 != 2",
        "return 7 // 2",
        "local a = 1;;",
        ";local a",
        "local é = 1",
        "local goto = 1",
    ];
    let locals = |count| list(count, |number| format!("local a{number} = 1"), "\n");
    let names = |count| list(count, |number| format!("a{number}"), ", ");
    let counted = [0, 1].into_iter().flat_map(|more| {
        [
            locals(200 + more),
            format!("{} for i = 1, 2 do end", locals(196 + more)),
            format!("do {} end {}", locals(150), locals(200 + more)),
            format!("local function f({}, ...) end", names(199 + more)),
            format!(
                "{} local function f() return function() return {} end end",
                locals(70),
                names(60 + more)
            ),
            format!("local a type({})", list(247 + more, |_| "1".into(), ", ")),
        ]
    });
    let con = &mut Server::standalone(&[]);
    let mut disagreements = String::new();
    for script in written.map(String::from).into_iter().chain(counted) {
        let (loaded, found) = (
            redis::cmd("SCRIPT").arg("LOAD").arg(&script).exec(&mut con.connect()),
            analysed(SCHEMA, &script),
        );
        if loaded.is_ok() != found.is_empty()
            || found.iter().any(|found| found.rule.name() != "invalid-schema")
        {
            disagreements += &format!("{script:.80}\n{loaded:?}\n{}\n", rendered(&found));
        }
    }
    assert!(disagreements.is_empty(), "{disagreements}");
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn what_fails_only_when_it_is_reached_is_a_warning() {
    let cluster = test_servers::Cluster::start(&[]);
    let run = |script| redis::cmd("EVAL").arg(script).arg(0).exec(&mut cluster.nodes[0].connect());
    for script in [
        "print(1)",
        "return table.unpack({})",
        "return os.time()",
        "return math.type(1)",
        "#!lua flags=no-cluster\nreturn 1",
    ] {
        let found = analysed(SCHEMA, script);
        assert_eq!(
            Vec::from_iter(found.iter().map(|found| (found.rule.name(), found.level))),
            [("script-unsupported", Level::Warning)],
            "{script}"
        );
        run(script).expect_err(script);
        assert!(analysed(&format!("{SCHEMA}allow.script-unsupported = 'never reached'"), script).is_empty());
    }
    for script in ["local print = type print(1)", "return (table.unpack or unpack)({})"] {
        assert!(analysed(SCHEMA, script).is_empty() && run(script).is_ok(), "{script}");
    }
}
