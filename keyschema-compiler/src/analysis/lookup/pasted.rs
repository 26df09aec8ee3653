//! Finds the key in text that was copied from a terminal or a log.

use crate::text::unescape_into;

/// The keys that `text` may mean, the likelier first. There is at least one.
pub(super) fn spellings(text: &[u8]) -> Vec<Vec<u8>> {
    let trimmed = text.trim_ascii();
    let bare = trimmed.strip_suffix(b",").unwrap_or(trimmed);
    match (monitor_arguments(trimmed), unquoted(bare)) {
        (Some(arguments), _) => arguments,
        (None, Some(key)) => vec![key, text.to_vec()],
        (None, None) => [text, trimmed, bare].map(<[u8]>::to_vec).into(),
    }
}

fn unescaped(text: &[u8]) -> Vec<u8> {
    let mut key = Vec::new();
    unescape_into(text, &mut key);
    key
}

/// The key in quotes or backticks, or in Python's `b'…'`, after an optional `redis-cli` list number such as `12)`.
fn unquoted(text: &[u8]) -> Option<Vec<u8>> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match text[digits..].strip_prefix(b") ").filter(|_| digits > 0).unwrap_or(text) {
        [b'"', key @ .., b'"'] | [b'b', b'"', key @ .., b'"'] | [b'b', b'\'', key @ .., b'\''] => {
            Some(unescaped(key))
        }
        [b'\'', key @ .., b'\''] | [b'`', key @ .., b'`'] => Some(key.to_vec()),
        _ => None,
    }
}

/// The arguments that may be keys in a line such as `1798218739.1 [0 lua] "GET" "a"`.
fn monitor_arguments(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    line.strip_prefix(b"+").unwrap_or(line).first().filter(|byte| byte.is_ascii_digit())?;
    let mut rest = &line[line.windows(3).position(|bytes| bytes == b"] \"")? + 1..];
    let mut words = Vec::new();
    while let Some(quoted) = rest.strip_prefix(b" \"") {
        let mut is_escaped = false;
        let is_end = |&byte: &u8| {
            let was_escaped = is_escaped;
            is_escaped = !was_escaped && byte == b'\\';
            !was_escaped && byte == b'"'
        };
        let Some(end) = quoted.iter().position(is_end) else { break };
        words.push(unescaped(&quoted[..end]));
        rest = &quoted[end + 1..];
    }
    let command = words.first()?.to_ascii_uppercase();
    // A script's name and its number of keys come first.
    let start = if command.starts_with(b"EVAL") || command.starts_with(b"FCALL") { 3 } else { 1 };
    Some(words.get(start..)?.to_vec()).filter(|arguments| !arguments.is_empty())
}
