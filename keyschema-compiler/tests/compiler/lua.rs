//! The verdicts on scripts, and a real cluster's opinion of them.

use keyschema_compiler::{Diagnostic, Level, Source, check};
use test_servers::{Cluster, Server};

use crate::rendered;

pub const SCHEMA: &str = r#"
[fields]
queue = "str"
id = "str"
[keys]
a = "q:{<queue>}:a"
b = "q:{<queue>}:b"
job = { pattern = "q:{<queue>}:job:<id>", per_tag = 9 }
[groups.g]
keys = ["a", "b", "job"]
[scripts.s]
file = "s.lua"
group = "g"
keys = ["a", "b"]
args = [{ name = "jobs", prefix_of = "job" }, { field = "queue" }, { name = "text", type = "str" }, { name = "number", type = "u64" }]
"#;

pub fn analysed(schema: &str, lua: &str) -> Vec<Diagnostic> {
    check([Source::new("s.toml", schema).with_neighbour("s.lua", lua)]).diagnostics
}

#[track_caller]
pub fn assert_verdict(schema: &str, lua: &str, rule: Option<&str>) {
    let found = analysed(schema, lua);
    assert!(
        found.is_empty() == rule.is_none() && found.iter().all(|found| Some(found.rule.name()) == rule),
        "{lua}\n{}",
        rendered(&found)
    );
}

const PROVEN: &[&str] = &[
    "local spread = table.unpack or unpack redis.call('DEL', spread(KEYS))",
    "for _, key in ipairs(KEYS) do redis.call('DEL', tostring(key)) end",
    "redis.call('SET', KEYS[1], 1) return redis.pcall('get', KEYS[2])",
    "local rcall, r = redis.call, redis rcall('GET', KEYS[1]) r['call']('GET', KEYS[2])",
    "local api = rawequal(1, 2) or redis api.call('GET', KEYS[1])",
    "local k if ARGV[3] == 'x' then k = KEYS[1] else k = KEYS[2] end redis.call('GET', k)",
    "redis.call('GET', ARGV[3] == 'x' and KEYS[1] or KEYS[2])",
    "for i = 1, #KEYS do redis.call('SET', KEYS[i], ARGV[i]) end",
    "for _, key in ipairs(KEYS) do redis.call('DEL', key) end for _, key in pairs(KEYS) do redis.call('DEL', key) end",
    "local i = 1 while KEYS[i] do redis.call('DEL', KEYS[i]) i = i + 1 end",
    "redis.call('DEL', unpack(KEYS)) redis.call('DEL', unpack(KEYS, 2)) redis.call('DEL', KEYS[#KEYS])",
    "local function get(key) return redis.call('GET', key) end get(KEYS[1]) get(KEYS[2] .. ':x')",
    "local function join(a, b) return a .. b end redis.call('SET', join(ARGV[1], ARGV[3]), join('not', 'a key'))",
    "local function call(...) return redis.call(...) end call('SET', KEYS[1], 'v') call('MGET', KEYS[1], KEYS[2])",
    "local function down(key, n) if n > 0 then return down(key .. n, n - 1) end return redis.call('GET', key) end down(KEYS[1], 3)",
    "local function getter(key) return function() return redis.call('GET', key) end end getter(KEYS[1])()",
    "redis.call('GET', ARGV[1] .. (redis.call('GET', KEYS[1]) or '') .. ':lock')",
    "redis.call('GET', 'lock:' .. KEYS[1]) redis.call('GET', 'other:{' .. ARGV[2] .. '}' .. ARGV[3]) redis.call('GET', ARGV[2])",
    "redis.call('MEMORY', 'usage', KEYS[1]) redis.call('BITOP', 'OR', KEYS[1], KEYS[2])",
    "redis.call('ZUNIONSTORE', KEYS[1], 1, KEYS[2], 'WEIGHTS', ARGV[4]) redis.call('ZUNION', #KEYS, KEYS[1], KEYS[2], 'WITHSCORES')",
    "redis.call('MSET', KEYS[1], 'a', KEYS[2], cjson.encode({ KEYS, ARGV }))",
    "redis.call('XREAD', 'COUNT', ARGV[4], 'STREAMS', KEYS[1], KEYS[2], 0, 0) redis.call('SORT', KEYS[1], 'BY', 'nosort', 'STORE', KEYS[2])",
    "local doomed = {} for i = 1, 3 do table.insert(doomed, ARGV[1] .. i) doomed[#doomed + 1] = KEYS[1] end redis.call('DEL', unpack(doomed))",
    "local args = { 'SADD', KEYS[1] } for i = 1, 3 do args[#args + 1] = i end redis.call(unpack(args))",
    "local keys = { wait = KEYS[1], name = 'text' } redis.call('SET', keys.wait, keys.name)",
    "local q = { key = KEYS[1] } function q:len() return redis.call('LLEN', self.key) end return q:len()",
    "redis.call(ARGV[3] == 'x' and 'LPUSH' or 'RPUSH', KEYS[1], 'v')",
    "local ok, reply = pcall(redis.call, 'GET', KEYS[1]) redis.call('TIME') redis.call('PUBLISH', 'anywhere', tostring(ok))",
    "local key = 'shadowed' do local key = KEYS[1] redis.call('GET', key) end",
    "local t = { KEYS[1] } table.insert(t, 1, KEYS[2]) table.insert(t, (unpack(KEYS))) redis.call('DEL', table.remove(t))",
    "redis.call('SORT', KEYS[1], 'STORE', KEYS[2], 'ALPHA') redis.call('SORT', KEYS[1], 'STORE', 'x:' .. KEYS[2], 'DESC')",
    "redis.call('SORT', KEYS[1], 'ALPHA', 'STORE', ARGV[2]) redis.pcall('BLPOP', KEYS[1], table.remove({ 1 }))",
    "local function maybe() if ARGV[3] then return 1 end end redis.pcall('BLPOP', KEYS[1], maybe())",
    "local args = { 'DEL', KEYS[1] } table.insert(args, ARGV[3] and KEYS[2] or nil) redis.call(unpack(args))",
    "local key = 'lock:{' key = key .. ARGV[2] key = key .. '}' redis.call('DEL', key)",
    "local key = 'unset' if ARGV[3] == 'x' then key = KEYS[1] else key = ARGV[1] .. 7 end redis.call('DEL', key)",
    "redis.call('GET', table.concat({ 'lock:{', ARGV[2], '}' })) redis.call('GET', table.concat({ KEYS[1], ARGV[3] }, ':'))",
    "if KEYS[3] then redis.call('DEL', KEYS[3]) end if #KEYS >= 3 then redis.call('DEL', KEYS[3]) end",
    "local extra = KEYS[3] if extra == nil then return end redis.call('DEL', extra)",
    "redis.call('SET', KEYS[3] or KEYS[1], ARGV[7] or 'x') if ARGV[7] then redis.call('SET', KEYS[1], ARGV[7]) end",
    "local KEYS = KEYS redis.call [[TIME]] -- redis.call('GET', 'x')\n--[[ redis.call('GET', 'x') ]] redis.call('\\71ET', KEYS[1])",
];

const WRONG: &[&str] = &[
    "redis.call('GET', 'global')",
    "redis.pcall('GET', KEYS[1]) redis.call('SET', 'user:' .. ARGV[4], 1)",
    "redis.call('GET', '{other}' .. KEYS[1])",
    "redis.call('GET', 'q:' .. ARGV[2] .. ':a')",
    "redis.call('GET', 'q:{' .. ARGV[2] .. ':x}')",
    "redis.call('GET', 'q:{}{' .. ARGV[2] .. '}')",
    "local rcall = redis.call rcall('MGET', KEYS[1], 'global')",
    "local function get(key) return redis.call('GET', key) end get(KEYS[1]) get('global')",
    "redis.call('MEMORY', 'USAGE', 'global')",
    "redis.call('ZUNION', 2, KEYS[1], 'global')",
    "redis.call('SORT', KEYS[1], 'STORE', 'global')",
    "redis.call('SPUBLISH', 'global', 1) redis.call('GET', 'global')",
    "local KEYS = { 'global' } redis.call('GET', KEYS[1])",
    "local key = KEYS[1] local function f(key) redis.call('GET', key) end f('global')",
    "local key = KEYS[1] repeat local key = 'global' until redis.call('GET', key) or true",
    "redis.call('GET', not ARGV[1] or false and 1 or 'global')",
    "redis.call('GET', KEYS[3])",
    "redis.call('GET', KEYS[0])",
    "if KEYS[2] then redis.call('GET', KEYS[3]) end",
    "local a, b = KEYS[1], 'global' a, b = b, a redis.call('GET', a)",
    "redis.call('GET', table.concat({ 'q', ARGV[2], 'a' }, ':'))",
    "redis.call('GET', string.format('user:%d', ARGV[4]))",
    "redis.call('DEL', (select(3, ipairs(KEYS))))",
    "redis.call('DEL', ({ 'global', KEYS[1] })[#{ redis.log(redis.LOG_DEBUG, 'x') } + 1])",
    "redis.call('DEL', ({ KEYS[1], KEYS[1], 'global' })[#{ ipairs(KEYS) }])",
];

const UNPROVEN: &[&str] = &[
    "redis.call('GET', ARGV[3])",
    "redis.call('GET', ARGV[3] .. KEYS[1])",
    "redis.call('GET', 'q:{' .. ARGV[4] .. '}')",
    "redis.call('GET', redis.call('HGET', KEYS[1], 'next'))",
    "redis.call('GET', cjson.decode(ARGV[3]).key)",
    "redis.call('GET', KEYS[1]:sub(4))",
    "redis.call('GET', string.format('%s:x', KEYS[1]))",
    "local k = KEYS[1] k = ARGV[3] redis.call('GET', k)",
    "local k = KEYS[1] for i = 1, 2 do redis.call('GET', k) k = 'global' end",
    "local k = KEYS[1] local function set() k = 'global' end set() redis.call('GET', k)",
    "KEYS[1] = 'global' redis.call('GET', KEYS[1])",
    "local alias = KEYS alias[2] = ARGV[3] redis.call('DEL', unpack(KEYS))",
    "table.insert(KEYS, 1, 'global') redis.call('GET', KEYS[1])",
    "rawset(KEYS, 1, 'global') redis.call('GET', KEYS[1])",
    "local function change(t) t[1] = 'global' end change(KEYS) redis.call('GET', KEYS[1])",
    "local box = { KEYS } select(2, pcall(error, box))[1][1] = 'global' redis.call('GET', KEYS[1])",
    "for t in pairs({ [KEYS] = 1 }) do t[1] = 'global' end redis.call('GET', KEYS[1])",
    "KEYS = ARGV",
    "redis = nil",
    "redis.call = type",
    "function helper() end",
    "_G.redis.call('GET', 'global')",
    "loadstring(ARGV[3])()",
    "getfenv(0).KEYS[1] = 'global'",
    "local t = setmetatable({}, { __concat = function() return 'global' end }) redis.call('GET', KEYS[1] .. t)",
    "redis[ARGV[3]]('GET', 'global')",
    "rawget(redis, 'call')('GET', 'global')",
    "for _, f in pairs(redis) do f('GET', 'global') end",
    "string.gsub('GET global', '(%a+) (%a+)', redis.call)",
    "string.gsub('global', '.+', function(key) redis.call('GET', key) end)",
    "xpcall(function() return redis.call end, type)",
    "redis.call(ARGV[3], KEYS[1])",
    "redis.call(unpack(cjson.decode(ARGV[3])))",
    "redis.call('OBJECT', ARGV[3], KEYS[1])",
    "redis.call('FT.SEARCH', KEYS[1], '*')",
    "redis.call('GET', string.format(KEYS[1] .. '%s', 'x'))",
    "redis.call('GET', table.concat(redis.call('SMEMBERS', KEYS[1])))",
    "redis.call('DEL', KEYS[1], unpack(redis.call('SMEMBERS', KEYS[2])))",
    "redis.call('ZUNION', ARGV[4], KEYS[1], 'WITHSCORES')",
    "redis.call('SORT', KEYS[1], ARGV[3], 'global')",
    "redis.call('SORT', KEYS[1], 'GET', 'job:*')",
    "redis.call('SORT', KEYS[1], 'STORE', ARGV[2], 'ALPHA')",
    "redis.call('SORT', KEYS[1], 'STORE', 'store\\0' .. KEYS[2], 'ALPHA')",
    "redis.call('GEORADIUS', KEYS[1], 0, 0, 1, 'km', 'STORE', ARGV[2], 'ASC')",
    "local t = { KEYS[1], 'global' } table.remove(t, 1) redis.call('GET', t[1])",
    "local t = { KEYS[1], 'global' } table.sort(t) redis.call('GET', t[1])",
    "local t = { KEYS[1] } t[1] = nil t[#t + 1] = 'global' redis.call('GET', t[1])",
    "local t = { KEYS[1] } t[tonumber(ARGV[4])] = 'global' redis.call('GET', t[1])",
    "local arg = KEYS local function f(...) return redis.call('GET', arg[1]) end f('global')",
    "local ok, k = pcall(function() error('global', 0) return KEYS[1] end) redis.call('GET', k)",
    "redis.call('GET', select(ARGV[3], KEYS[1]))",
    "local _, k = next(KEYS, 2) redis.call('GET', k or 'global')",
    "local step = ipairs(KEYS) local _, k = step(KEYS, 2) redis.call('GET', k or 'global')",
    "redis.call('GET', table.remove({ KEYS[1] }, 2) or 'global')",
    "redis.call('GET', KEYS[tonumber(ARGV[4])] or 'global')",
];

/// A real node refuses each of these. They go by how many values a built-in gives or is given, or by
/// the difference between `nil`, `false` and no value.
const NOT_PROVEN: &[&str] = &[
    "local keys, rest = { 'global', KEYS[1] }, { 1 } rest[#rest + 1] = false table.insert(keys, unpack(rest)) redis.call('GET', keys[2])",
    "local out = {} table.insert(out, 1, table.remove({})) redis.call('DEL', unpack(out))",
    "local _, _, start = ipairs(KEYS) redis.call('DEL', start or KEYS[1])",
    "local _, key = unpack({ nil, KEYS[1], nil }) redis.call('DEL', key or 'default')",
    "local out = {} table.insert(out, 1, redis.log(redis.LOG_DEBUG, 'x')) redis.call('DEL', unpack(out))",
    "local out = {} table.insert(out, 1, ipairs({})({}, 0)) redis.call('DEL', unpack(out))",
    "local out = {} table.insert(out, next({}) or 1, select(2, next({}))) redis.call('DEL', unpack(out))",
    "local out = { 'global', KEYS[1] } table.insert(out, 1, (function() return end)() and 1) redis.call('DEL', out[2])",
    "local out = {} table.insert(out, select(2, pcall(error, 'global', 0))) redis.call('DEL', unpack(out))",
    "redis.call('DEL', ({ 'global', KEYS[1] })[#{ next({}) } + #{ table.remove({}) } + 0 * 1] or 'global')",
    "redis.call('XREAD', 'STREAMS', KEYS[1], 'global', 0, table.remove({ 0 }))",
];

#[test]
fn verdicts() {
    for script in NOT_PROVEN {
        assert!(analysed(SCHEMA, script).iter().any(|found| found.level == Level::Error), "{script}");
    }
    for (scripts, rule) in
        [(PROVEN, None), (WRONG, Some("script-cross-slot")), (UNPROVEN, Some("script-unproven-key"))]
    {
        for script in scripts {
            assert_verdict(SCHEMA, script, rule);
            assert_verdict(SCHEMA, &format!("#!lua flags=allow-oom\r\n{script}\r\n"), rule);
        }
    }
}

#[test]
fn a_command_from_an_enum_is_checked_for_each_value() {
    let schema = |field: &str| {
        SCHEMA
            .replace("[fields]", &format!("[fields]\ncommand = {field}"))
            .replace("args = [", "args = [{ field = 'command' }, ")
    };
    let publish = schema("{ type = 'enum', values = ['publish', 'spublish'] }");
    assert_verdict(&publish, "local command = ARGV[1] redis.call(command, KEYS[2], 0)", None);
    // PUBLISH takes any channel, but SPUBLISH one of the slot.
    assert_verdict(&publish, "redis.call(ARGV[1], 'global', 0)", Some("script-cross-slot"));
    assert_verdict(&publish, "redis.call('x' .. ARGV[1], KEYS[2], 0)", Some("script-unproven-key"));
    for field in ["{ type = 'enum', values = ['publish', 'nonsense'] }", "'str'"] {
        assert_verdict(&schema(field), "redis.call(ARGV[1], KEYS[2], 0)", Some("script-unproven-key"));
    }
}

#[test]
fn verdicts_under_other_declarations() {
    let script = |fields: &str, rest: &str| {
        format!(
            "fields.id = {fields}\nrules.trivial-group = 'off'\nrules.oversized-tag = 'off'\n{rest}\nscripts.s.file = 's.lua'"
        )
    };
    let lone = |pattern: &str| script("'u64'", &format!("keys.a = '{pattern}'\nscripts.s.keys = ['a']"));
    let append = "redis.call('GET', KEYS[1] .. ':x')";
    assert_verdict(
        &lone("a:<id>"),
        "redis.call('GET', KEYS[1]) redis.call('GET', 'lock:{' .. KEYS[1] .. '}')",
        None,
    );
    assert_verdict(&lone("a:<id>"), append, Some("script-cross-slot"));
    assert_verdict(&lone("a:{<id>}"), append, None);

    let raw = script("'raw'", "keys.a = 'a:{<id>}'\nscripts.s.keys = ['a']");
    assert_verdict(&raw, "redis.call('GET', KEYS[1])", None);
    assert_verdict(&raw, append, Some("script-unproven-key"));
    let may_be_empty = script("{ type = 'str', min_len = 0 }", "keys.a = '<id>'\nscripts.s.keys = ['a']");
    assert_verdict(
        &may_be_empty,
        "redis.call('GET', 'lock:{' .. KEYS[1] .. '}')",
        Some("script-unproven-key"),
    );

    let many = SCHEMA.replace("keys = [\"a\", \"b\"]\n", "keys = ['a', { key = 'job', many = true }]\n");
    assert_verdict(
        &many,
        "redis.call('GET', KEYS[9]) redis.call('SUNIONSTORE', KEYS[1], unpack(KEYS, 2))",
        None,
    );
    let waived = format!("{SCHEMA}allow.script-unproven-key = 'the names are ours'");
    assert_verdict(&waived, UNPROVEN[0], None);
    assert_verdict(&waived, WRONG[0], Some("script-cross-slot"));
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_destination_that_spells_a_keyword() {
    let schema = |name: &str| {
        format!(
            "fields.name = {name}\nkeys = {{ a = 'list:{{<name>}}', b = '<name>' }}\ngroups.g.keys = ['a', 'b']\nscripts.s = {{ file = 's.lua', group = 'g', keys = ['a', 'b'] }}"
        )
    };
    let [unsafe_order, advised] = ["'STORE', KEYS[2], 'ALPHA'", "'ALPHA', 'STORE', KEYS[2]"]
        .map(|options| format!("redis.call('SORT', KEYS[1], {options})"));
    assert_verdict(&schema("'str'"), &unsafe_order, Some("script-unproven-key"));
    assert_verdict(&schema("'str'"), &advised, None);
    assert_verdict(&schema("'u64'"), &unsafe_order, None);
    for key in ["store", "store\0x"] {
        let cluster = Cluster::start(&[]);
        let run = |script: &str| {
            let con = &mut cluster.owner(keyschema_runtime::slot(key)).connect();
            redis::cmd("EVAL")
                .arg(format!("#!lua\n{script}"))
                .arg(2)
                .arg(format!("list:{{{key}}}"))
                .arg(key)
                .exec(con)
        };
        run(&advised).unwrap();
        run(&unsafe_order).unwrap_err();
    }
}

/// Scripts that are `depth` deep in one way or another.
fn nested(depth: usize) -> [String; 8] {
    let wrap = |open: &str, inner: &str, close: &str| open.repeat(depth) + inner + &close.repeat(depth);
    [
        format!("local x = {}", wrap("(", "1", ")")),
        format!("local x = {}", wrap("{", "1", "}")),
        format!("local x = {}", wrap("not ", "1", "")),
        format!("local x = {}", wrap("'a' .. ", "1", "")),
        wrap("do ", "local x = 1", " end"),
        wrap("if true then ", "local x = 1", " end"),
        wrap("type(", "1", ")"),
        wrap("local function f() ", "return 1", " end"),
    ]
}

#[test]
fn scripts_that_cannot_be_analysed_are_refused() {
    let too_deep = nested(30_000).map(|script| (script, "nested deeper", 1));
    for (script, cause, line) in too_deep.into_iter().chain([
        ("local a = 1\nif a then\n  return a +\nend".into(), "invalid Lua", 3),
        ("local a\nlocal s = 'open".into(), "invalid Lua", 2),
        ("goto done ::done::".into(), "invalid Lua", 1),
        ("#!lua\n-- `é`\nreturn '`' .. `a`".into(), "backtick", 3),
        (" ".repeat((1 << 20) + 1), "limit of 1 MiB", 1),
        ("\u{feff}return 1".into(), "byte order mark", 1),
        ("-- comment\rredis.call('GET', 'global')".into(), "lone carriage return", 1),
    ]) {
        let found = analysed(SCHEMA, &script);
        assert!(found.len() == 1 && found[0].message.contains(cause), "{cause}: {}", rendered(&found));
        assert_eq!((found[0].location().file(), found[0].location().line()), ("s.lua", line));
    }
    // Long is not deep.
    assert_verdict(SCHEMA, &format!("return 1{}", "+1".repeat(50_000)), None);
    let doubling: String =
        (1..40).map(|level| format!("local function f{level}(k) f{0}(k) f{0}(k) end ", level - 1)).collect();
    assert_verdict(
        SCHEMA,
        &format!("local function f0() end {doubling} f39(1)"),
        Some("script-unproven-key"),
    );
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_nesting_limit_is_the_servers() {
    let con = &mut Server::standalone(&[]);
    for depth in [190, 195, 196, 197, 198, 199, 200, 201, 202] {
        for script in nested(depth) {
            let loads = redis::cmd("SCRIPT").arg("LOAD").arg(&script).exec(&mut con.connect()).is_ok();
            let passes = analysed(SCHEMA, &script).is_empty();
            // Servers differ by a level or two, as they compile from deeper in their own calls.
            assert!(
                passes == loads || (passes && (197..=199).contains(&depth)),
                "{depth} deep: {}",
                &script[..30]
            );
        }
    }
}

fn run(cluster: &Cluster, script: &str) -> redis::RedisResult<()> {
    let node = cluster.owner(keyschema_runtime::slot("mail"));
    node.run::<()>("FLUSHALL")?;
    let inputs = ["2", "q:{mail}:a", "q:{mail}:b", "q:{mail}:job:", "mail", "}text{", "7"];
    redis::cmd("EVAL").arg(format!("#!lua\n{script}")).arg(&inputs[..]).exec(&mut node.connect())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_cluster_runs_the_proven_scripts_and_refuses_the_wrong_ones() {
    let mut cluster = Cluster::start(&[]);
    for script in PROVEN {
        run(&cluster, script).unwrap_or_else(|error| panic!("{script}: {error}"));
    }
    for script in WRONG.iter().chain(NOT_PROVEN) {
        let error = run(&cluster, script).expect_err(script).to_string();
        let is_about_keys = ["non local key", "same slot", "must be strings or integers"]
            .iter()
            .any(|cause| error.contains(cause));
        assert!(is_about_keys, "{script}: {error}");
        // On Valkey 9.1.0 a cross-slot command breaks every later script of the node.
        if run(&cluster, PROVEN[0]).is_err() {
            cluster = Cluster::start(&[]);
        }
    }
}
