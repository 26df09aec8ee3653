//! The rule and the message for each problem in a script.

use std::sync::Arc;

use crate::{
    analysis::{
        Description,
        commands::Command,
        lua::{HOW_TO_REGISTER, Problem},
    },
    diagnostic::{Diagnostic, RuleId, Source, Span},
    model::{RedisType, Script},
    text::{count, names},
};

pub(super) fn rule_of(problem: &Problem) -> RuleId {
    use Problem::*;
    match problem {
        OtherSlot(_) | NoSuchKey(_) => RuleId::ScriptCrossSlot,
        UnknownKey | MixedKey | ComputedCommand | UnknownCommand(_) | UnknownOption | SortPattern
        | DestinationAsKeyword | RedisEscapes | ForeignGlobal(_) | ChangedGlobal | TooComplex => {
            RuleId::ScriptUnprovenKey
        }
        MissingFunction(_)
        | ValkeyGlobal
        | NoScript(_)
        | WriteUnderNoWrites(_)
        | OtherDatabase(_)
        | NoClusterFlag => RuleId::ScriptUnsupported,
        NotWhileLoading(_) | ScriptGlobal(_) | IndirectRegistration | NoSuchFunction(_) => {
            RuleId::InvalidSchema
        }
        WrongType { .. } => RuleId::ScriptWrongType,
        NoSuchArgument(_) => RuleId::ScriptMissingArgument,
        NodeLocal(_) => RuleId::ScriptNodeLocal,
        UndeclaredKey => RuleId::ScriptUndeclaredKey,
    }
}

pub(super) fn describe(
    schema: &Description,
    script: &Script,
    code: &Arc<Source>,
    span: Span,
    problem: &Problem,
) -> Diagnostic {
    const BUILD_KEYS: &str =
        "pass the key in `keys`, or append to a tagged key or a `prefix_of` argument with `..`";
    let name = &script.name.value;
    let slot = script.group.map_or("its key's slot".to_owned(), |group| {
        format!("the slot of the group `{}`", schema[group].name.value)
    });
    let cannot_tell = |what: &str| format!("cannot tell which keys the script `{name}` uses: {what}");
    let (message, label, help) = match problem {
        Problem::OtherSlot(_) => (
            format!("the script `{name}` uses a key outside {slot}"),
            "this key is hashed by something else",
            BUILD_KEYS,
        ),
        Problem::NoSuchKey(index) => (
            format!(
                "the script `{name}` reads `KEYS[{index}]`, but is given {}",
                count(script.keys.len() as u64, "key")
            ),
            "this is nil",
            "KEYS counts from 1; add the key to the script's `keys` in the schema, or guard its use with `if`",
        ),
        Problem::NoSuchArgument(index) => (
            format!(
                "the script `{name}` uses `ARGV[{index}]`, but is given {}",
                count(script.args.len() as u64, "argument")
            ),
            "this is nil",
            "ARGV counts from 1; add the argument to the script's `args` in the schema, or give it a default with `or`",
        ),
        Problem::WrongType { command, family, types } => {
            let family = &schema[*family];
            let actual = family.redis_type.map_or("", RedisType::noun);
            (
                format!("`{}` is a {actual}, {command} needs a {}", family.name(), RedisType::any_of(types)),
                "wrong Redis type",
                "use another command, or correct the key's `type` or its place in the script's `keys`",
            )
        }
        Problem::NodeLocal(command) => (
            format!("{command} in the script `{name}` reaches only one node of a cluster"),
            "the other nodes' keys are left out, without an error",
            "keep an index of the keys in their slot, or run the command on each master from the client",
        ),
        Problem::UndeclaredKey => (
            format!("this key of the script `{name}` is in {slot}, but not in KEYS"),
            "while the slot migrates, the script can fail here",
            "pass the key in `keys`; if it is known only here, read it before the script's first write",
        ),
        Problem::UnknownKey => (
            format!("cannot tell whether this key of the script `{name}` is in {slot}"),
            "from data or a plain argument, or built in a way that is not followed",
            BUILD_KEYS,
        ),
        Problem::MixedKey => (
            format!("cannot tell whether this key of the script `{name}` is in {slot}"),
            "this also holds a value that is not proven to be in the slot",
            "give it a key of the slot on every path; in a table, and in a local that an inner function assigns, order is not followed",
        ),
        Problem::ComputedCommand => (
            cannot_tell("the command is computed"),
            "this decides where the keys stand",
            "write the command as a string literal, or pass it as a field whose type is an enum",
        ),
        Problem::UnknownCommand(command) => (
            cannot_tell(&format!("the command `{command}` is not known")),
            "not in keyschema's table of commands",
            "if it is from a module or a newer server, keyschema cannot know where its keys stand",
        ),
        Problem::UnknownOption => (
            cannot_tell("this may be a keyword that a key follows"),
            "not a known keyword",
            "write this command's keywords as string literals",
        ),
        Problem::SortPattern => (
            cannot_tell(
                "a BY or GET pattern can read keys in any slot, and Redis 7 refuses even `GET #` on a cluster",
            ),
            "a pattern",
            "sort without it, and read the keys in a loop",
        ),
        Problem::DestinationAsKeyword => (
            cannot_tell("if this key is a word such as `store`, the server takes the next option for a key"),
            "this key may spell a keyword",
            "put STORE and its key after all other options",
        ),
        Problem::MissingFunction(function) => (
            format!("the script `{name}` uses `{function}`, which servers do not have"),
            "the script fails when it gets here",
            match function.as_str() {
                "print" => "write to the server's log with `redis.log(redis.LOG_NOTICE, text)`",
                "redis.register_function" => {
                    "only a library has it, which starts with `#!lua name=…` and is declared with `function`"
                }
                "table.unpack" => "in Lua 5.1 it is called `unpack`",
                "os.time" | "os.date" => "get the time with `redis.call('TIME')`, or pass it in ARGV",
                "redis.replicate_commands" => "remove it: a function always replicates its effects",
                _ if function.starts_with("redis.") => "check its spelling",
                _ => "servers run Lua 5.1, without most of `os`",
            },
        ),
        Problem::ValkeyGlobal => (
            format!("the script `{name}` uses `server`, which only Valkey has"),
            "on Redis, the script fails when it gets here",
            "write `redis`, which both have",
        ),
        Problem::NoScript(command) => (
            format!("the script `{name}` calls {command}, which servers refuse in a script"),
            "this call always fails",
            match *command {
                "WATCH" | "UNWATCH" | "MULTI" | "EXEC" | "DISCARD" => "remove it: a script is atomic already",
                "EVAL" | "EVAL_RO" | "EVALSHA" | "EVALSHA_RO" | "FCALL" | "FCALL_RO" => {
                    "put the other script's code into a local function"
                }
                _ => "send this command from the client",
            },
        ),
        Problem::WriteUnderNoWrites(command) => (
            format!("the script `{name}` has the flag `no-writes`, and servers count {command} as a write"),
            "this call always fails",
            match *command {
                "SORT" | "BITFIELD" | "GEORADIUS" | "GEORADIUSBYMEMBER" => {
                    "if it only reads, add `_RO` to the command's name; otherwise remove the flag"
                }
                _ => "remove the flag",
            },
        ),
        Problem::OtherDatabase(command) => (
            format!(
                "{command} in the script `{name}` uses another database, and a cluster has only database 0"
            ),
            "a cluster refuses this call",
            "keep all keys in one database, and tell them apart by a prefix",
        ),
        Problem::NoClusterFlag => (
            format!("a cluster refuses every call of the script `{name}`"),
            "this flag is for scripts that need a standalone server",
            "remove the flag",
        ),
        Problem::RedisEscapes => (
            cannot_tell("`redis` is used in a way that keyschema cannot trace"),
            "from here it could be called with any key",
            "call `redis.call` directly, through a local, or through `pcall`",
        ),
        Problem::ForeignGlobal(global) => (
            cannot_tell(&format!("it uses the global `{global}`")),
            "this could reach or change anything",
            "declare it with `local`, or do without it",
        ),
        Problem::ChangedGlobal => (
            cannot_tell("it assigns to a global"),
            "this changes what other lines mean",
            "declare a `local` instead",
        ),
        Problem::NotWhileLoading(name) => (
            format!("a server would not load this library: `{name}` cannot be used while it loads"),
            "this runs when the library is loaded",
            "use it only inside the registered functions, and in what they call",
        ),
        Problem::ScriptGlobal(global) => (
            format!("a function has no `{global}`"),
            "the call fails when it gets here",
            "use the function's parameters, as in `function(keys, args)`",
        ),
        Problem::IndirectRegistration => (
            "cannot tell what is registered here".to_owned(),
            "keyschema must see each name, to add the library's version to it",
            HOW_TO_REGISTER,
        ),
        Problem::NoSuchFunction(registered) => return no_such_function(schema, script, registered),
        Problem::TooComplex => {
            (cannot_tell("the analysis reached its limit"), "", "split the script, or flatten its calls")
        }
    };
    let mut diagnostic = Diagnostic::new(rule_of(problem), code.at(span), message);
    if let Problem::UnknownCommand(command) = problem
        && let Some(near) = Command::nearest(command)
    {
        diagnostic.help(format!("did you mean {near}?"));
    }
    diagnostic.label(label).help(help);
    if let Problem::WrongType { family, .. } = problem {
        diagnostic.also(schema.at(schema[*family].name.span), "declared here");
    }
    if let Problem::OtherSlot(keys) = problem {
        diagnostic.examples(keys.clone());
    }
    if matches!(problem, Problem::NoSuchKey(_) | Problem::NoSuchArgument(_)) {
        diagnostic.also(schema.at(script.name.span), "declared here");
    }
    diagnostic
}

fn no_such_function(schema: &Description, script: &Script, registered: &[String]) -> Diagnostic {
    let name = script.function.as_ref().unwrap_or(&script.name);
    let message = format!("`{}` registers no function `{}`", script.file.value, name.value);
    let mut diagnostic = Diagnostic::new(RuleId::InvalidSchema, schema.at(name.span), message);
    match registered {
        [] => diagnostic.help(HOW_TO_REGISTER),
        _ => diagnostic.help(format!("it has {}", names(registered.iter().map(String::as_str)))),
    };
    diagnostic
}
