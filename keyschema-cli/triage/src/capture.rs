//! One line of `redis-cli MONITOR`: `1700000000.123456 [0 127.0.0.1:5000] "GET" "key"`.

use keyschema_compiler::analysis::commands::Arguments;

/// A command as the server ran it.
pub struct Entry<'a> {
    time: &'a [u8],
    pub database: u32,
    /// An address, or `lua` for a script's own call.
    pub client: &'a [u8],
    line: &'a [u8],
    words: &'a [(u32, u32)],
}

/// The part of `line` from MONITOR's timestamp on, without any prefix from `kubectl`, Compose or `grep`.
pub fn monitor_part(line: &[u8]) -> Option<&[u8]> {
    memchr::memchr_iter(b'[', line).take(8).find_map(|bracket| {
        let (before, after) = (line[..bracket].strip_suffix(b" ")?, &line[bracket + 1..]);
        let time = before.iter().rev().take_while(|&&byte| byte.is_ascii_digit() || byte == b'.').count();
        let start = before.len() - time;
        // Kvrocks names a namespace where Redis has the database.
        let database = after.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let has_origin =
            (database > 0 && after.get(database) == Some(&b' ')) || after.starts_with(b"__namespace ");
        (has_origin && before[start..].contains(&b'.')).then(|| &line[start..])
    })
}

impl<'a> Entry<'a> {
    /// Parses a line that starts at its timestamp. `words` is a buffer that is reused for each line.
    pub fn read(line: &'a [u8], words: &'a mut Vec<(u32, u32)>) -> Option<Self> {
        let mut at = memchr::memchr(b'"', line)?;
        let mut origin = line[..at].strip_suffix(b"] ")?.splitn(3, |&byte| byte == b' ');
        let (time, database, client) = (origin.next()?, origin.next()?.get(1..)?, origin.next()?);
        let database = if database == b"0" { 0 } else { number(database).unwrap_or(0) };
        words.clear();
        loop {
            let start = at + 1;
            at = closing_quote(line, start)?;
            words.push((start as u32, at as u32));
            match line[at + 1..] {
                [] => return Some(Self { time, database, client, line, words }),
                [b' ', b'"', ..] => at += 2,
                _ => return None,
            }
        }
    }

    /// In seconds.
    pub fn time(&self) -> f64 {
        number(self.time).unwrap_or_default()
    }

    /// A word with its escapes, which is good enough for names, keywords and numbers.
    pub fn word(&self, position: usize) -> &'a [u8] {
        self.words.get(position).map_or(&[], |&(start, end)| &self.line[start as usize..end as usize])
    }

    /// A word as the client sent it.
    pub fn bytes<'s>(&'s self, position: usize, scratch: &'s mut Vec<u8>) -> &'s [u8] {
        let word = self.word(position);
        if memchr::memchr(b'\\', word).is_none() {
            return word;
        }
        scratch.clear();
        keyschema_compiler::text::unescape_into(word, scratch);
        scratch
    }
}

pub fn number<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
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
