//! Holds the analysis of Lua against a real cluster node: a random script that is proven must never
//! touch another slot there.
//!
//! `KEYSCHEMA_SCRIPTS` sets how many proven scripts are run, and `KEYSCHEMA_SEED` the first seed.

mod generator;
mod libraries;
mod refusals;

use keyschema_compiler::{Level, Source, check};
use test_servers::Cluster;

/// A declaration of the script, and the KEYS and ARGV of one call of it.
struct Setting {
    schema: &'static str,
    keys: &'static [&'static str],
    args: [&'static str; 4],
}

/// In each, ARGV is a prefix of keys in the slot, the tag's field, any text, and a number. A command's name follows.
const SETTINGS: [Setting; 6] = [
    Setting {
        schema: r#"
            fields = { name = "str", id = "str", command = { type = "enum", values = ["echo", "del", "set"] } }
            keys = { a = "q:{<name>}:a", b = "q:{<name>}:b", job = { pattern = "q:{<name>}:job:<id>", per_tag = 9 } }
            groups.g.keys = ["a", "b", "job"]
            scripts.s.keys = ["a", "b"]"#,
        keys: &["q:{mail}:a", "q:{mail}:b"],
        args: ["q:{mail}:job:", "mail", "}text{x}", "2"],
    },
    Setting {
        schema: r#"
            fields = { name = "str", id = "str", command = { type = "enum", values = ["echo", "del", "set"] } }
            keys = { a = "q:{<name>}:a", job = { pattern = "q:{<name>}:job:<id>", per_tag = 9 } }
            groups.g.keys = ["a", "job"]
            scripts.s.keys = ["a", { key = "job", many = true }]"#,
        keys: &["q:{mail}:a", "q:{mail}:job:1", "q:{mail}:job:2"],
        args: ["q:{mail}:job:", "mail", "", "1"],
    },
    // A key without a tag, which here spells a keyword of SORT.
    Setting {
        schema: r#"
            fields = { name = "str", id = "str", command = { type = "enum", values = ["echo", "del", "set"] } }
            keys = { a = "list:{<name>}", b = "<name>", job = { pattern = "job:{<name>}:<id>", per_tag = 9 } }
            groups.g.keys = ["a", "b", "job"]
            scripts.s.keys = ["a", "b"]"#,
        keys: &["list:{store}", "store"],
        args: ["job:{store}:", "store", "%s{y}", "0"],
    },
    // A number that a float cannot hold, so that `%d` changes it.
    Setting {
        schema: r#"
            fields = { name = "u64", id = "str", command = { type = "enum", values = ["echo", "del", "set"] } }
            keys = { a = "q:{<name>}:a", b = "q:{<name>}:b", job = { pattern = "q:{<name>}:job:<id>", per_tag = 9 } }
            groups.g.keys = ["a", "b", "job"]
            scripts.s.keys = ["a", "b"]"#,
        keys: &["q:{9007199254740993}:a", "q:{9007199254740993}:b"],
        args: ["q:{9007199254740993}:job:", "9007199254740993", "7", "3"],
    },
    // `%s` ends a text at its first NUL.
    Setting {
        schema: r#"
            fields = { name = "str", id = "str", command = { type = "enum", values = ["echo", "del", "set"] } }
            keys = { a = "q:{<name>}:a", b = "q:{<name>}:b", job = { pattern = "q:{<name>}:job:<id>", per_tag = 9 } }
            groups.g.keys = ["a", "b", "job"]
            scripts.s.keys = ["a", "b"]"#,
        keys: &["q:{ma\0il}:a", "q:{ma\0il}:b"],
        args: ["q:{ma\0il}:job:", "ma\0il", "\0{x}", "1"],
    },
    // A tag that may hold `%`, a chosen family, and a bare prefix as a key.
    Setting {
        schema: r#"
            fields = { name = { type = "str", chars = "a-z%" }, id = "str", command = { type = "enum", values = ["echo", "del", "set"] } }
            keys = { a = "q:{<name>}:a", b = "q:{<name>}:b", job = { pattern = "q:{<name>}:job:<id>", per_tag = 9 } }
            groups.g.keys = ["a", "b", "job"]
            scripts.s.keys = [{ one_of = ["a", "b"], as = "source" }, { pattern = "q:{<name>}:" }]"#,
        keys: &["q:{%s}:b", "q:{%s}:"],
        args: ["q:{%s}:job:", "%s", "{", "2"],
    },
];

const SCRIPT: &str = r#"
    scripts.s.file = "s.lua"
    scripts.s.group = "g"
    scripts.s.args = [{ prefix_of = "job" }, { field = "name" }, { name = "text", type = "str" }, { name = "number", type = "u64" }, { field = "command" }]"#;

/// Runs the script with a `redis` that passes each call on and notes the server's verdict, since the
/// script could hide an error with `pcall`. It answers how many calls the server took, or -1.
const OBSERVER: [&str; 2] = [
    r#"#!lua
local server_api, taken, crossed = redis, 0, false
local function observed(...)
  local reply = server_api.pcall(...)
  local cause = type(reply) == 'table' and reply.err
  if not cause then taken = taken + 1
  elseif cause:find('non local key') or cause:find('same slot') then crossed = true end
  return reply, cause
end
local redis = setmetatable({
  call = function(...) local reply, cause = observed(...) if cause then error(reply) end return reply end,
  pcall = function(...) return (observed(...)) end,
}, { __index = server_api })
pcall(function(...)
"#,
    "\nend)\nreturn crossed and -1 or taken",
];

impl Setting {
    fn proves(&self, script: &str) -> bool {
        let source = Source::new("s.toml", [self.schema, SCRIPT].concat()).with_neighbour("s.lua", script);
        let found = check([source]).diagnostics;
        let invalid = found.iter().find(|found| found.rule.name() == "invalid-schema");
        assert!(invalid.is_none(), "{script}\n{invalid:?}");
        found.iter().all(|found| found.level != Level::Error)
    }

    /// How many of the script's calls the server took; `None` if it refused one for its slot.
    fn run(&self, script: &str, con: &mut redis::Connection) -> Option<u64> {
        let mut call = redis::pipe();
        call.cmd("FLUSHALL").ignore().cmd("SCRIPT").arg("FLUSH").ignore();
        call.cmd("EVAL").arg([OBSERVER[0], script, OBSERVER[1]].concat());
        call.arg(self.keys.len())
            .arg(self.keys)
            .arg(&self.args)
            .arg(["echo", "del", "set"][script.len() % 3]);
        let (taken,): (i64,) = call.query(con).unwrap_or_else(|error| panic!("{script}\n{error}"));
        taken.try_into().ok()
    }

    fn connect(&self, cluster: &Cluster) -> redis::Connection {
        cluster.owner(keyschema_runtime::slot(self.keys[0])).connect()
    }
}

fn number_from_environment(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |number| number.parse().expect(name))
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn proven_scripts_stay_in_their_slot() {
    let (wanted, first_seed) =
        (number_from_environment("KEYSCHEMA_SCRIPTS", 4000), number_from_environment("KEYSCHEMA_SEED", 0));
    let cluster = Cluster::start(&[]);
    let mut connections = SETTINGS.each_ref().map(|setting| setting.connect(&cluster));
    let (mut generated, mut proven, mut with_calls, mut faults) = (0, 0, 0, Vec::new());
    while proven < wanted {
        let seed = first_seed + generated;
        let (script, which) = (generator::script(seed), seed as usize % SETTINGS.len());
        generated += 1;
        assert!(generated < 100 + 10 * proven, "hardly any script is proven");
        if !SETTINGS[which].proves(&script) {
            continue;
        }
        proven += 1;
        match SETTINGS[which].run(&script, &mut connections[which]) {
            Some(taken) => with_calls += u64::from(taken > 0),
            None => faults.push(format!("-- seed {seed}\n{script}")),
        }
    }
    println!("{generated} generated, {proven} proven, {with_calls} of those ran a command");
    faults.sort_by_key(String::len);
    let shortest = faults[..faults.len().min(100)].join("\n");
    assert!(faults.is_empty(), "{} proven scripts left their slot:\n{shortest}", faults.len());
    assert!(with_calls > proven / 4, "most scripts end before their first command");
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_observer_sees_a_hidden_error() {
    // Each on a cluster of its own: on Valkey 9.1.0 such an error can break the node's later scripts.
    for script in ["pcall(redis.call, 'DEL', 'global')", "redis.pcall('DEL', KEYS[1], 'global')"] {
        let cluster = Cluster::start(&[]);
        let con = &mut SETTINGS[0].connect(&cluster);
        assert_eq!(SETTINGS[0].run("redis.call('DEL', unpack(KEYS))", con), Some(1));
        assert_eq!(SETTINGS[0].run(script, con), None, "{script}");
    }
}
