//! Prints `keyschema-compiler/src/analysis/commands/table.tsv` from the `COMMAND` and `COMMAND DOCS` replies of live servers.
//! Where they differ, the earlier server wins.

mod needs;
mod roles;

use std::{collections::BTreeMap, error::Error};

use redis::{FromRedisValue, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Map = BTreeMap<String, Value>;

const HEADER: &str = "\
# Made by `cargo run -p command-table -- URL…`. Do not edit.
# Columns: name, arity, then `PLACE: TYPES` for each run of keys. The name is position 0.
# `stored` is every type but `channel`, and `other` one that schemas cannot name.
# Places: `at POSITION`, `rest FIRST STEP TRAILING`, `counted NUMKEYS_POSITION STEP`, `keyword`.
# Then `needs N WORD=COUNT…`: the first N arguments are one value each, and so are COUNT after each WORD.
# Then `takes ROLES WORD=ROLES…`, a letter for each argument in order and after each WORD: `k` a key, `v` a stored
# value, `n` a number, `i` a whole time or amount, `b` a bound on scores, `_` anything else. The letters after `*` repeat.
# Then `reads` for a command that a replica may run, and else `writes`.
# Then `to REQUEST_POLICY [RESPONSE_POLICY]` where the server's tips say that several nodes must be asked.
# Last, `noscript` if a script may not run it.";

fn main() -> Result<()> {
    let urls: Vec<String> = std::env::args().skip(1).collect();
    if urls.is_empty() {
        return Err("usage: command-table URL… > keyschema-compiler/src/analysis/commands/table.tsv".into());
    }
    let (mut rows, mut servers) = (BTreeMap::new(), Vec::new());
    for url in urls {
        let mut server = redis::Client::open(url)?.get_connection()?;
        let hello: Map = redis::cmd("HELLO").query(&mut server)?;
        servers.push(format!("{} {}", get::<String>(&hello, "server")?, get::<String>(&hello, "version")?));
        let docs: Map = redis::cmd("COMMAND").arg("DOCS").query(&mut server)?;
        for command in redis::cmd("COMMAND").query::<Vec<Value>>(&mut server)? {
            add_rows(command, &docs, &mut rows)?;
        }
    }
    println!("{HEADER}\n# Servers: {}", servers.join(", "));
    for (name, columns) in rows {
        println!("{name}\t{}", columns.join("\t"));
    }
    Ok(())
}

fn get<T: FromRedisValue>(map: &Map, name: &str) -> Result<T> {
    Ok(T::from_redis_value_ref(map.get(name).ok_or_else(|| format!("the reply has no `{name}`"))?)?)
}

fn add_rows(command: Value, docs: &Map, rows: &mut BTreeMap<String, Vec<String>>) -> Result<()> {
    let parts = Vec::<Value>::from_redis_value(command)?;
    let [name, arity, flags, _, _, _, categories, tips, specs, subcommands, ..] = &parts[..] else {
        return Err("the server is older than Redis 7.0, and has no key specs".into());
    };
    let name = String::from_redis_value_ref(name)?;
    let (doc, name) = (get::<Map>(docs, &name).unwrap_or_default(), name.to_uppercase().replace('|', " "));
    let categories = Vec::<String>::from_redis_value_ref(categories)?;
    let subcommands = Vec::<Value>::from_redis_value_ref(subcommands)?;
    let mut columns = vec![i64::from_redis_value_ref(arity)?.to_string()];
    if !subcommands.is_empty() {
        columns.push("subcommands".to_owned());
    }
    for (index, spec) in Vec::<Map>::from_redis_value_ref(specs)?.iter().enumerate() {
        let is_key = !get::<Vec<String>>(spec, "flags")?.iter().any(|flag| flag == "not_key");
        // Sharded channels are routed like keys; a scan's cursor is not one.
        if is_key || categories.iter().any(|category| category == "@pubsub") {
            let types = types(&name, &categories, index);
            columns.extend(key_positions(spec)?.into_iter().map(|position| format!("{position}: {types}")));
        }
    }
    let flags = Vec::<String>::from_redis_value_ref(flags)?;
    let has_flag = |name: &str| flags.iter().any(|flag| flag == name);
    if (subcommands.is_empty() && columns.len() > 1) || name == "PUBLISH" {
        let effect = if has_flag("readonly") { "reads" } else { "writes" };
        columns.push(needs::column(&name, &doc));
        columns.extend(roles::column(&name, &doc));
        columns.push(effect.to_owned());
    }
    let tips = Vec::<String>::from_redis_value_ref(tips)?;
    let policies = ["request_policy:", "response_policy:"]
        .map(|policy| tips.iter().find_map(|tip| tip.strip_prefix(policy)).unwrap_or_default());
    if !policies[0].is_empty() {
        columns.push(format!("to {}", policies.join(" ").trim_end()));
    }
    if has_flag("noscript") {
        columns.push("noscript".to_owned());
    }
    rows.entry(name).or_insert(columns);
    let docs = get(&doc, "subcommands").unwrap_or_default();
    subcommands.into_iter().try_for_each(|subcommand| add_rows(subcommand, &docs, rows))
}

fn key_positions(spec: &Map) -> Result<Vec<String>> {
    let (begin, find): (Map, Map) = (get(spec, "begin_search")?, get(spec, "find_keys")?);
    if get::<String>(&begin, "type")? != "index" {
        return Ok(vec!["keyword".to_owned()]);
    }
    let first: i64 = get(&get(&begin, "spec")?, "index")?;
    let number = |name| get::<i64>(&get(&find, "spec")?, name);
    Ok(match get::<String>(&find, "type")?.as_str() {
        "range" if number("limit")? == 0 => match (number("lastkey")?, number("keystep")?) {
            (last @ 0.., 1) => (first..=first + last).map(|at| format!("at {at}")).collect(),
            (last @ ..0, step) => vec![format!("rest {first} {step} {}", -last - 1)],
            _ => return Err(format!("a new form of range: {spec:?}").into()),
        },
        "keynum" if number("keynumidx")? == 0 && number("firstkey")? == 1 => {
            vec![format!("counted {first} {}", number("keystep")?)]
        }
        _ => return Err(format!("a new form of key spec: {spec:?}").into()),
    })
}

/// The types that the keys of a command's spec number `index` may have. The server tells a
/// command's data type, but not where a command reads or writes another.
fn types(name: &str, categories: &[String], index: usize) -> &'static str {
    const STORED: &str = "stored";
    match (name, index) {
        ("SORT" | "SORT_RO", 0) => return "list set zset",
        ("SORT", _) => return "list",
        ("ZUNION" | "ZINTER" | "ZDIFF" | "ZINTERCARD", _)
        | ("ZUNIONSTORE" | "ZINTERSTORE" | "ZDIFFSTORE", 1) => return "set zset",
        ("MEMORY USAGE", _) => return STORED,
        // Vector sets have no ACL category, and no other command with keys starts with `V`.
        _ if name.starts_with('V') => return "vectorset",
        _ => {}
    }
    let of_category = |category: &String| match category.as_str() {
        "@string" | "@bitmap" | "@hyperloglog" => Some("string"),
        "@hash" => Some("hash"),
        "@list" => Some("list"),
        "@set" => Some("set"),
        "@sortedset" | "@geo" => Some("zset"),
        "@stream" => Some("stream"),
        "@pubsub" => Some("channel"),
        "@keyspace" | "@transaction" | "@scripting" => Some(STORED),
        _ => None,
    };
    categories.iter().find_map(of_category).unwrap_or("other")
}
