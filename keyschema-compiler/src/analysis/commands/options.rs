//! The options of the few commands that have keys after keywords.
//!
//! Key specs only say which keyword to search for. But a value can spell a keyword, so the options
//! have to be read in order, as the server does.

use super::Command;

/// What follows a keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    /// This many values.
    Values(usize),
    /// The key that takes the result.
    Store,
    /// A pattern, from which the server makes keys in any slot.
    Pattern,
    /// Keys, then as many ids.
    Streams,
    /// Keys, to the end.
    Keys,
}

/// The keywords that a server looks for when it locates the keys of SORT and GEORADIUS. An argument that
/// spells one can change which arguments the server takes for keys.
pub const STEERING_WORDS: [&str; 5] = ["STORE", "STOREDIST", "BY", "GET", "LIMIT"];

/// The grammar of a command's options.
#[derive(Debug)]
pub struct Options {
    /// The argument position of the first option.
    pub first: usize,
    /// Each keyword in upper case, and what follows it.
    pub keywords: &'static [(&'static str, Keyword)],
}

impl Options {
    /// The keyword `word`, in upper case, and what follows it.
    pub fn keyword(&self, word: &[u8]) -> Option<(&'static str, Keyword)> {
        self.keywords.iter().copied().find(|(known, _)| word.eq_ignore_ascii_case(known.as_bytes()))
    }
}

impl Command {
    /// Its options, if keys can stand among them.
    pub fn options(&self) -> Option<Options> {
        use Keyword::{Keys, Pattern, Store, Streams, Values};
        const FLAG: Keyword = Values(0);
        const SORT: &[(&str, Keyword)] = &[
            ("STORE", Store),
            ("BY", Pattern),
            ("GET", Pattern),
            ("LIMIT", Values(2)),
            ("ASC", FLAG),
            ("DESC", FLAG),
            ("ALPHA", FLAG),
        ];
        // The unit comes first. The server looks for STORE there too, so it counts as a keyword.
        const RADIUS: &[(&str, Keyword)] = &[
            ("M", FLAG),
            ("KM", FLAG),
            ("FT", FLAG),
            ("MI", FLAG),
            ("WITHCOORD", FLAG),
            ("WITHDIST", FLAG),
            ("WITHHASH", FLAG),
            ("COUNT", Values(1)),
            ("ANY", FLAG),
            ("ASC", FLAG),
            ("DESC", FLAG),
            ("STORE", Store),
            ("STOREDIST", Store),
        ];
        const READ_GROUP: &[(&str, Keyword)] = &[
            ("GROUP", Values(2)),
            ("NOACK", FLAG),
            ("CLAIM", Values(1)),
            ("COUNT", Values(1)),
            ("BLOCK", Values(1)),
            ("STREAMS", Streams),
        ];
        const MIGRATE: &[(&str, Keyword)] =
            &[("COPY", FLAG), ("REPLACE", FLAG), ("AUTH", Values(1)), ("AUTH2", Values(2)), ("KEYS", Keys)];

        let (first, keywords) = match self.name {
            "SORT" => (2, SORT),
            "SORT_RO" => (2, &SORT[1..]),
            "GEORADIUS" => (5, RADIUS),
            "GEORADIUSBYMEMBER" => (4, RADIUS),
            "XREAD" => (1, &READ_GROUP[3..]),
            "XREADGROUP" => (1, READ_GROUP),
            "MIGRATE" => (6, MIGRATE),
            _ => return None,
        };
        Some(Options { first, keywords })
    }
}
