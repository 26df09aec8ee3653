//! One line of `redis-cli MONITOR`: `1700000000.123456 [0 127.0.0.1:5000] "GET" "key"`.

use keyschema_compiler::commands::Arguments;

/// A command as the server ran it.
pub struct Entry<'a> {
    pub is_in_first_database: bool,
    /// An address, or `lua` for a script's own call.
    pub client: &'a [u8],
    line: &'a [u8],
    words: &'a [(u32, u32)],
}

/// What follows the time, if `line` starts like one of MONITOR.
pub fn after_time(line: &[u8]) -> Option<&[u8]> {
    // With a `+`, the protocol was captured without redis-cli.
    let line = line.strip_prefix(b"+").unwrap_or(line);
    let len = line.iter().position(|&byte| !byte.is_ascii_digit() && byte != b'.')?;
    line[len..].strip_prefix(b" [").filter(|rest| len > 0 && rest.first().is_some_and(u8::is_ascii_digit))
}

impl<'a> Entry<'a> {
    /// Reads what follows the time. `words` is room that is used again for the next line.
    pub fn read(line: &'a [u8], words: &'a mut Vec<(u32, u32)>) -> Option<Self> {
        let mut at = memchr::memchr(b'"', line)?;
        let origin = line[..at].strip_suffix(b"] ")?;
        let (database, client) = origin.split_at(origin.iter().position(|&byte| byte == b' ')?);
        words.clear();
        loop {
            let start = at + 1;
            at = closing_quote(line, start)?;
            words.push((start as u32, at as u32));
            match line[at + 1..] {
                [] => {
                    return Some(Self {
                        is_in_first_database: database == b"0",
                        client: &client[1..],
                        line,
                        words,
                    });
                }
                [b' ', b'"', ..] => at += 2,
                _ => return None,
            }
        }
    }

    /// A word with its escapes, which is good enough for names, keywords and numbers.
    pub fn word(&self, position: usize) -> &'a [u8] {
        self.words.get(position).map_or(&[], |&(start, end)| &self.line[start as usize..end as usize])
    }

    /// A word as the client sent it.
    pub fn bytes<'s>(&'s self, position: usize, scratch: &'s mut Vec<u8>) -> &'s [u8] {
        let mut rest = self.word(position);
        if !rest.contains(&b'\\') {
            return rest;
        }
        scratch.clear();
        while let Some((&first, later)) = rest.split_first() {
            let hex = || u8::from_str_radix(str::from_utf8(later.get(1..3)?).ok()?, 16).ok();
            let (byte, len) = match (first, later.first()) {
                (b'\\', Some(b'x')) => hex().map_or((b'x', 2), |byte| (byte, 4)),
                (b'\\', Some(b'n')) => (b'\n', 2),
                (b'\\', Some(b'r')) => (b'\r', 2),
                (b'\\', Some(b't')) => (b'\t', 2),
                (b'\\', Some(b'a')) => (7, 2),
                (b'\\', Some(b'b')) => (8, 2),
                (b'\\', Some(&escaped)) => (escaped, 2),
                _ => (first, 1),
            };
            scratch.push(byte);
            rest = &rest[len..];
        }
        scratch
    }
}

fn closing_quote(line: &[u8], start: usize) -> Option<usize> {
    let mut from = start;
    loop {
        let quote = from + memchr::memchr(b'"', &line[from..])?;
        if line[start..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0 {
            return Some(quote);
        }
        from = quote + 1;
    }
}

impl Arguments for Entry<'_> {
    fn count(&self) -> usize {
        self.words.len()
    }

    fn known(&self, position: usize) -> Option<&[u8]> {
        Some(self.word(position))
    }
}
