//! Libraries of functions: what passes must load, and what is proven must stay in its slot whatever ran before.

use keyschema_compiler::{Diagnostic, Level, Source, check};
use test_servers::{Product, Server};

use crate::{SCRIPT, SETTINGS, generator};

const SCHEMA: &str =
    "fields.id = 'u8'\nkeys.a = 'a:{<id>}'\nscripts.s = { file = 's.lua', function = 'f', keys = ['a'] }";

fn findings(schema: &str, library: &str) -> Vec<Diagnostic> {
    check([Source::new("s.toml", schema).with_neighbour("s.lua", library)]).diagnostics
}

fn passes(schema: &str, library: &str) -> bool {
    findings(schema, library).iter().all(|found| found.level != Level::Error)
}

fn load(library: &str, con: &mut redis::Connection) -> redis::RedisResult<()> {
    redis::cmd("FUNCTION").arg("FLUSH").exec(con)?;
    redis::cmd("FUNCTION").arg("LOAD").arg(library).exec(con)
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_library_passes_only_if_the_server_loads_it() {
    const F: &str = "redis.register_function('f', function() end)";
    let server = Server::standalone(&[]);
    let first_lines = [
        "#!lua name=a",
        "#!lua NAME=\"a\"\r",
        "#!lua",
        "",
        "#!lua name=a-b",
        "#!lua name=",
        "#!lua name=a name=b",
        "#!lua name=a flags=no-writes",
    ];
    let more = [
        "local format = string.format",
        "local call = redis.call",
        "local function early() return type(1) end early()",
        "local function late() return type(1) end",
        "local about = redis.LOG_DEBUG .. ('v'):upper() .. redis.REDIS_VERSION",
        "redis.register_function('a b', function() end)",
        "redis.register_function{ function_name = 'g' }",
        "redis.register_function{ function_name = 'g', callback = function() end, flag = {} }",
        "redis.register_function{ function_name = 'g', callback = function() end, flags = { 'no-write' } }",
        "redis.register_function({ FUNCTION_NAME = 'g', callback = function() end, flags = { 'NO-WRITES' }, description = 'd' })",
    ];
    let libraries = first_lines
        .map(|line| format!("{line}\n{F}"))
        .into_iter()
        .chain(more.map(|line| format!("#!lua name=a\n{line}\n{F}")));
    for library in libraries.chain(["#!lua name=a\nreturn 1".to_owned()]) {
        assert_eq!(passes(SCHEMA, &library), load(&library, &mut server.connect()).is_ok(), "{library}");
    }
}

#[test]
fn logging_while_a_library_loads_is_refused_since_it_crashes_valkey() {
    assert!(!passes(SCHEMA, "#!lua name=a\nredis.log(1, 'a')\nredis.register_function('f', function() end)"));
    assert!(passes(SCHEMA, "#!lua name=a\nredis.register_function('f', function() redis.log(1, 'a') end)"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn names_that_differ_only_in_case_are_refused_since_the_server_runs_one_for_both() {
    let server = Server::standalone(&[]);
    let library = "#!lua name=a\nredis.register_function('F', function() return 1 end)\n\
                   redis.register_function('f', function() return 2 end)";
    load(library, &mut server.connect()).unwrap();
    assert_eq!(server.run::<u8>("FCALL F 0").unwrap(), server.run::<u8>("FCALL f 0").unwrap());
    assert!(!passes(SCHEMA, library));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_key_from_an_earlier_call_is_not_proven() {
    for (shared, earlier, function, is_sound) in [
        ("local last", "", "last = last or keys[1] redis.call('GET', last)", false),
        ("local last", "last = keys[1]", "redis.call('GET', last or keys[1])", false),
        ("local seen = {}", "", "seen[#seen + 1] = keys[1] redis.call('GET', seen[1])", false),
        ("local kept", "", "kept = kept or keys redis.call('GET', kept[1])", false),
        ("local get", "", "get = get or function() redis.call('GET', keys[1]) end get()", false),
        (
            "local M = { key = function(k) return k end }",
            "M.key = function() return 'x' end",
            "redis.call('GET', M.key(keys[1]))",
            false,
        ),
        ("local calls = 0", "calls = calls + 1", "calls = calls + 1 redis.call('SET', keys[1], calls)", true),
        (
            "local M = {} function M.get(key) return redis.call('GET', key) end",
            "M.get(keys[1])",
            "M.get(keys[1] .. ':x')",
            true,
        ),
    ] {
        let library = format!(
            "#!lua name=a\n{shared}\nredis.register_function('f', function(keys) {function} end)\n\
             redis.register_function('g', function(keys) {earlier} end)"
        );
        // A node of its own each time: on Valkey 9.1.0 such an error can break the node's later scripts.
        let node = Server::cluster_of_one(Product::Chosen, &[]);
        load(&library, &mut node.connect()).unwrap();
        let calls =
            ["FCALL f 1 a:{1}", "FCALL g 1 a:{1}", "FCALL f 1 a:{2}"].map(|call| node.run::<()>(call));
        assert_eq!(calls[2].is_ok(), is_sound, "{library}\n{calls:?}");
        assert_eq!(passes(SCHEMA, &library), is_sound, "{library}");
    }
}

/// `proven_scripts_stay_in_their_slot` holds these verdicts against a server.
#[test]
fn a_function_gets_the_verdict_of_the_same_script() {
    let mut proven = 0;
    for seed in 0..600 {
        let (script, setting) = (generator::script(seed), &SETTINGS[seed as usize % SETTINGS.len()]);
        let library =
            format!("#!lua name=a\nredis.register_function('f', function(KEYS, ARGV, ...)\n{script}\nend)");
        let is_proven = passes(&[setting.schema, SCRIPT, "\nscripts.s.function = 'f'"].concat(), &library);
        assert_eq!(is_proven, setting.proves(&script), "seed {seed}\n{script}");
        proven += u32::from(is_proven);
    }
    assert!((60..540).contains(&proven), "{proven}");
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_member_of_redis_that_functions_lack_is_reported() {
    let server = Server::standalone(&[]);
    for call in [
        "replicate_commands()",
        "debug(1)",
        "error('x')",
        "setresp(2)",
        "set_repl(redis.REPL_ALL)",
        "sha1hex('')",
    ] {
        let library = format!("#!lua name=a\nredis.register_function('f', function() redis.{call} end)");
        load(&library, &mut server.connect()).unwrap();
        assert_eq!(findings(SCHEMA, &library).is_empty(), server.run::<()>("FCALL f 0").is_ok(), "{call}");
    }
}

#[test]
fn each_mistake_is_named_once() {
    let both = format!("{SCHEMA}\nscripts.t = {{ file = 's.lua', function = 'f', keys = ['a'] }}");
    for (schema, code, message) in [
        (SCHEMA, "redis.register_function('g', function() end)", "registers no function `f`"),
        (
            SCHEMA,
            "redis.register_function('f', function() return redis.call('GET', KEYS[1]) end)",
            "has no `KEYS`",
        ),
        (
            SCHEMA,
            "redis.register_function('f', function(keys) redis.call('GET', keys[2]) end)",
            "is given 1 key",
        ),
        (
            SCHEMA,
            "redis.register_function('f', function() redis.call('GET', 'total') end)",
            "outside its key's slot",
        ),
        (
            SCHEMA,
            "redis.register_function{ function_name = 'f', flags = { 'no-writes' }, callback = function(k) redis.call('DEL', k[1]) end }",
            "as a write",
        ),
        (
            &both,
            "local function add(name, f) redis.register_function(name, f) end add('f', function() end)",
            "what is registered",
        ),
        (
            &both,
            "local floor = math.floor redis.register_function('f', function() end)",
            "`math` cannot be used while it loads",
        ),
        (
            &SCHEMA.replace("function = 'f', ", ""),
            "redis.register_function('f', function() end)",
            "a library of functions",
        ),
    ] {
        let found = findings(schema, &format!("#!lua name=a\n{code}"));
        assert!(found.len() == 1 && found[0].message.contains(message), "{code}\n{found:?}");
    }
}
