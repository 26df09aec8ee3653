//! Finds the key in text that was copied from a terminal or a log.

use crate::{
    analysis::commands::{Arguments, Command},
    text::unescape_into,
};

/// The keys in `text`: one, or those of a line of MONITOR. Each comes as what it may mean, the likelier first.
pub(super) fn keys(text: &[u8]) -> Vec<Vec<Vec<u8>>> {
    let trimmed = text.trim_ascii();
    if let Some(words) = monitored_words(trimmed) {
        return Words(words).keys().into_iter().map(|key| vec![key]).collect();
    }
    let bare = trimmed.strip_suffix(b",");
    vec![match unquoted(bare.unwrap_or(trimmed)) {
        Some(key) => vec![key, text.to_vec()],
        None => bare.into_iter().chain([text, trimmed]).map(<[u8]>::to_vec).collect(),
    }]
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

/// The command in a line that has something like `1798218739.1 [0 lua] "GET" "a"`.
fn monitored_words(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    let line =
        &line[line.windows(4).position(|bytes| matches!(bytes, [b'0'..=b'9', b' ', b'[', b'0'..=b'9']))?..];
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
    Some(words)
}

/// A command's name and its arguments.
struct Words(Vec<Vec<u8>>);

impl Words {
    fn keys(&self) -> Vec<Vec<u8>> {
        let Some(named) = self.known(0).and_then(Command::named) else { return Vec::new() };
        let (command, mut found) =
            (self.known(1).and_then(|word| named.subcommand(word)).unwrap_or(named), Vec::new());
        // What is unclear of a command leaves the keys that were found as they are.
        let _ = command.find_keys(self, &mut found);
        found.iter().filter_map(|key| self.0.get(key.position).cloned()).collect()
    }
}

impl Arguments for Words {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn known(&self, position: usize) -> Option<&[u8]> {
        self.0.get(position).map(Vec::as_slice)
    }
}
