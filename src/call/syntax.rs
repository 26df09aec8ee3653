//! Tells whether a command lacks a value where an argument wrote nothing, such as a `None`.
//!
//! The server cannot tell: it takes the next argument for the value, so `SET key NX` stores "NX".

/// A command, and where it cannot do without a value.
#[derive(Debug)]
pub struct Syntax {
    pub name: &'static str,
    /// A replica may run it.
    pub is_read_only: bool,
    pub may_block: bool,
    /// So many arguments at the start, the name among them, are one value each.
    pub leading: usize,
    /// Keywords, each with how many values follow it.
    pub keywords: &'static [(&'static str, usize)],
    pub tuples: Option<Tuples>,
}

/// Arguments that repeat to the end of a command.
#[derive(Clone, Copy, Debug)]
pub enum Tuples {
    Pairs,
    FlaggedPairs,
    FlaggedTriples,
    StreamEntry,
}

/// A place where an argument wrote nothing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gap {
    /// Of the argument that follows it.
    pub position: usize,
    /// It is known to be one absent value, and not an empty list.
    pub is_one_value: bool,
}

impl Syntax {
    /// Whether `gap` moves a later one of `arguments` into the place of a value.
    pub(super) fn is_shifted_by(&self, gap: Gap, arguments: &[&[u8]]) -> bool {
        if gap.position < self.leading {
            return true;
        }
        match self.tuples {
            Some(tuples) => tuples.are_shifted_by(gap, arguments),
            None => gap.position < arguments.len() && self.follows_keyword(gap.position, arguments),
        }
    }

    fn follows_keyword(&self, position: usize, arguments: &[&[u8]]) -> bool {
        let mut next = self.leading;
        while next < position {
            let keyword =
                self.keywords.iter().find(|(word, _)| arguments[next].eq_ignore_ascii_case(word.as_bytes()));
            next += 1 + keyword.map_or(0, |&(_, values)| values);
        }
        next > position
    }
}

impl Tuples {
    fn are_shifted_by(self, gap: Gap, arguments: &[&[u8]]) -> bool {
        let is = |position: usize, words: &[&str]| {
            arguments
                .get(position)
                .is_some_and(|found| words.iter().any(|word| found.eq_ignore_ascii_case(word.as_bytes())))
        };
        let mut first = 2;
        // How many arguments the option at `position` has, with its keyword.
        let option_at = |position| match self {
            Self::FlaggedPairs | Self::FlaggedTriples => {
                usize::from(is(position, &["NX", "XX", "GT", "LT", "CH", "INCR"]))
            }
            Self::StreamEntry if is(position, &["NOMKSTREAM", "KEEPREF", "DELREF", "ACKED"]) => 1,
            Self::StreamEntry if is(position, &["MAXLEN", "MINID"]) => {
                2 + usize::from(is(position + 1, &["~", "="]))
            }
            Self::StreamEntry if is(position, &["LIMIT", "IDMPAUTO"]) => 2,
            Self::StreamEntry if is(position, &["IDMP"]) => 3,
            Self::StreamEntry | Self::Pairs => 0,
        };
        while let width @ 1.. = option_at(first) {
            first += width;
        }
        // Right before the first tuple, an absent value may be a flag.
        let (first, width, may_be_flag) = match self {
            Self::Pairs => (first, 2, false),
            Self::FlaggedPairs => (first, 2, gap.position == first),
            Self::FlaggedTriples => (first, 3, gap.position == first),
            Self::StreamEntry => (first + 1, 2, false),
        };
        let Some(offset) = gap.position.checked_sub(first) else { return false };
        offset % width != 0 || (gap.is_one_value && !may_be_flag && gap.position < arguments.len())
    }
}
