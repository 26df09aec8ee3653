//! Makes a script fail at once if the client has put a prefix of its own before KEYS.
//!
//! Such a client leaves ARGV alone, so the keys that the script builds from an argument would be others than those in KEYS.
//! The check compares what stands before the hash tag in the first key and in that argument.

use crate::{
    analysis::language::ByteSet,
    model::{ArgValue, Atom, KeySource, Schema, Script},
};

const MESSAGE: &str = "ERR the client puts a prefix before KEYS, which the keys that this script builds would lack. Take it off the client, and set `prefix` in the schema";

/// The atoms before the hash tag, or `None` without one.
fn head(pattern: &[Atom]) -> Option<&[Atom]> {
    Some(&pattern[..pattern.iter().position(|&atom| atom == Atom::Byte(b'{'))?])
}

/// A Lua condition on `key_head`, `head` and the tags that holds if a key of `pattern` is as it was built.
fn is_unchanged(schema: &Schema, pattern: &[Atom], argument_head: &[Atom]) -> String {
    let Some(key_head) = head(pattern) else { return "KEYS[1] == tag".to_owned() };
    let fields = |atoms: &[Atom]| Vec::from_iter(atoms.iter().filter_map(|atom| atom.field()));
    if fields(key_head) == fields(argument_head) {
        return format!(
            "key_tag == tag and #key_head + {} == #head + {}",
            argument_head.len(),
            key_head.len()
        );
    }
    let in_lua = |atom: &Atom| match *atom {
        Atom::Byte(0) => "%z".to_owned(),
        Atom::Byte(byte) if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        Atom::Byte(byte) => format!("%\\{byte:03}"),
        Atom::Field(id) if ByteSet::alphabet(&schema[id].kind).contains(b':') => ".*".to_owned(),
        Atom::Field(_) => "[^:]*".to_owned(),
    };
    format!("key_tag == tag and key_head:find('^{}$')", String::from_iter(key_head.iter().map(in_lua)))
}

/// One line of Lua, if `script` has an argument from which it can build keys.
pub(super) fn of(schema: &Schema, script: &Script) -> Option<String> {
    let reads_arguments = script.function.is_some() || script.code.as_ref()?.text().contains("ARGV");
    let (position, argument_head) = (1..).zip(&script.args).find_map(|(position, arg)| match &arg.value {
        ArgValue::PrefixOf(family) => Some((position, head(&schema[*family].pattern)?)),
        ArgValue::Pattern(pattern) if reads_arguments => Some((position, head(pattern)?)),
        _ => None,
    })?;
    let key = script.keys.first()?;
    let own = if let KeySource::Pattern(pattern) = &key.source { Some(pattern) } else { None };
    let patterns = key.families().iter().map(|&family| &schema[family].pattern).chain(own);
    let mut conditions = Vec::from_iter(patterns.map(|pattern| is_unchanged(schema, pattern, argument_head)));
    conditions.dedup();
    Some(format!(
        "do local parts = '^([^{{]*){{([^}}]*)}}' local key_head, key_tag = (KEYS[1] or ''):match(parts) local head, tag = ARGV[{position}]:match(parts) \
         if tag and KEYS[1] and not ({}) then return redis.error_reply('{MESSAGE}') end end ",
        conditions.join(" or ")
    ))
}

/// `code` with `line` before its first statement. No line gets another number.
pub(super) fn inserted(code: &str, line: &str) -> String {
    let start = if code.starts_with("#!") { code.find('\n').map_or(code.len(), |end| end + 1) } else { 0 };
    [&code[..start], line, &code[start..]].concat()
}

/// `library`, in which each function that `guards` names starts with its line.
pub(super) fn in_library(library: &str, guards: &[(String, String)]) -> String {
    if guards.is_empty() {
        return library.to_owned();
    }
    let guards = String::from_iter(
        guards.iter().map(|(name, line)| format!("['{name}'] = function(KEYS, ARGV) {line}end, ")),
    );
    let register = format!(
        "local keyschema_guards = {{ {guards}}} \
         local function keyschema_register(first, callback) \
         local entry = callback and {{ function_name = first, callback = callback }} or first \
         local guard, body = keyschema_guards[entry.function_name], entry.callback \
         if guard then entry.callback = function(keys, args) return guard(keys, args) or body(keys, args) end end \
         redis.register_function(entry) end "
    );
    let redirected = library
        .replace("redis.register_function", "keyschema_register")
        .replace("server.register_function", "keyschema_register");
    inserted(&redirected, &register)
}
