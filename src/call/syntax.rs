//! Tells whether an argument that wrote nothing, such as a `None`, or several values stands in the place of one.
//!
//! The server cannot tell. It takes the next argument for a missing value, so `SET key NX` stores "NX", and it
//! takes the rest of a list after a hash's field for further fields.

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

/// What one written argument became, if that is not one argument.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub position: usize,
    pub width: usize,
    /// If it is empty: it is known to be one absent value, and not an empty list.
    pub is_one_value: bool,
}

/// Keywords whose first value is followed by others that the table does not count.
const START_A_GROUP: [&str; 4] = ["BYBOX", "BYRADIUS", "FIELDS", "IDS"];

impl Syntax {
    pub(super) fn may_need_value_at(&self, position: usize) -> bool {
        position < self.leading || self.tuples.is_some() || !self.keywords.is_empty()
    }

    /// Whether the empty `gap` moves a later one of `arguments` into the place of a value.
    pub(super) fn lacks_value(&self, gap: Span, arguments: &[&[u8]]) -> bool {
        if gap.position < self.leading {
            return true;
        }
        let Some(tuples) = self.tuples else {
            return gap.position < arguments.len()
                && self.keyword_over(gap.position, self.leading, arguments).is_some();
        };
        let (first, width) = tuples.layout(arguments);
        // Right before the first tuple, an absent value may be a flag.
        let may_be_flag =
            gap.position == first && matches!(tuples, Tuples::FlaggedPairs | Tuples::FlaggedTriples);
        let Some(offset) = gap.position.checked_sub(first) else { return false };
        offset % width != 0 || (gap.is_one_value && !may_be_flag && gap.position < arguments.len())
    }

    /// Whether `list` starts in the place of one value, and spills into places of another meaning. `is_short`
    /// says that the command is not whole without a list.
    pub(super) fn overflows(&self, list: Span, arguments: &[&[u8]], is_short: bool) -> bool {
        let end = list.position + list.width;
        if let Some(tuples) = self.tuples {
            let (first, width) = tuples.layout(arguments);
            let Some(offset) = list.position.checked_sub(first) else {
                return matches!(tuples, Tuples::StreamEntry) && list.position + 1 == first && !is_short;
            };
            let is_whole_tuples = offset.is_multiple_of(width) && list.width.is_multiple_of(width);
            return !is_whole_tuples && offset % width + list.width > width;
        }
        // A choice such as GEOSEARCH's FROMLONLAT can be among the leading arguments.
        let first_keyword = if list.position < self.leading { list.position - 1 } else { self.leading };
        !is_short
            && match self.keyword_over(list.position, first_keyword, arguments) {
                Some((keyword, values_end)) => end > values_end && !START_A_GROUP.contains(&keyword),
                None => list.position < self.leading && end > self.leading,
            }
    }

    /// The keyword, at `next` or later, of which a value belongs at `position`; and where its values end.
    fn keyword_over(
        &self,
        position: usize,
        mut next: usize,
        arguments: &[&[u8]],
    ) -> Option<(&'static str, usize)> {
        while next < position {
            let keyword =
                self.keywords.iter().find(|(word, _)| arguments[next].eq_ignore_ascii_case(word.as_bytes()));
            next += 1 + keyword.map_or(0, |&(_, values)| values);
            if next > position {
                return keyword.map(|&(word, _)| (word, next));
            }
        }
        None
    }
}

impl Tuples {
    /// Where the first tuple of `arguments` starts, and how many each has.
    fn layout(self, arguments: &[&[u8]]) -> (usize, usize) {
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
        match self {
            Self::Pairs | Self::FlaggedPairs => (first, 2),
            Self::FlaggedTriples => (first, 3),
            Self::StreamEntry => (first + 1, 2),
        }
    }
}
