//! Makes a script fail at once if the client has put a prefix of its own before KEYS.
//!
//! Such a client leaves ARGV alone, so the keys that the script builds would be others than those in KEYS. A guarded
//! call sends its first key again as the last argument, which the guard compares and takes away.

use crate::{
    analysis::{
        Description,
        lua::{self, Problem},
    },
    model::{ArgValue, Script},
};

/// One line of Lua, so that no line of the user's gets another number.
const GUARD: &str = "if not KEYS[1] then return redis.error_reply('ERR a script needs at least one key to reach its node') \
    elseif KEYS[1] ~= table.remove(ARGV) then return redis.error_reply('ERR the client puts a prefix before KEYS, which the keys \
    that a script builds would lack. Take it off the client, and set `prefix` in the schema') end ";

/// Whether `script` may use a key that does not start with one of KEYS.
pub(super) fn is_needed(schema: &Description, script: &Script, code: &str) -> bool {
    let has_argument = |is_kind: fn(&ArgValue) -> bool| script.args.iter().any(|arg| is_kind(&arg.value));
    has_argument(|value| matches!(value, ArgValue::PrefixOf(_)))
        || lua::analyse(schema, script, code).is_ok_and(|findings| {
            let builds_keys = findings.problems.keys().any(|(_, problem)| {
                matches!(problem, Problem::UndeclaredKey | Problem::MixedKey | Problem::UnknownKey)
            });
            builds_keys
                && (findings.spells_key || has_argument(|value| matches!(value, ArgValue::Pattern(_))))
        })
}

pub(super) fn in_script(script: &str) -> String {
    inserted(script, GUARD)
}

/// `library`, in which each function starts with the guard.
pub(super) fn in_library(library: &str) -> String {
    let register = format!(
        "local function keyschema_register(first, callback) \
         local entry = callback and {{ function_name = first, callback = callback }} or first \
         local body = entry.callback \
         entry.callback = function(KEYS, ARGV) {GUARD}return body(KEYS, ARGV) end \
         redis.register_function(entry) end "
    );
    let redirected = library
        .replace("redis.register_function", "keyschema_register")
        .replace("server.register_function", "keyschema_register");
    inserted(&redirected, &register)
}

/// `code` with `line` before its first statement.
fn inserted(code: &str, line: &str) -> String {
    let start = if code.starts_with("#!") { code.find('\n').map_or(code.len(), |end| end + 1) } else { 0 };
    [&code[..start], line, &code[start..]].concat()
}
