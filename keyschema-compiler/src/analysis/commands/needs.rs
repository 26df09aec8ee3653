//! Where a command cannot do without a value. If a `None` writes nothing there, the next argument takes
//! its place, and the server may well accept that.

/// The places of one command that need a value.
#[derive(Debug)]
pub struct Needs {
    /// So many arguments at the start, the name among them, are one value each.
    pub leading: usize,
    /// Keywords, each with how many values follow it.
    pub keywords: Vec<(&'static str, usize)>,
    /// Keywords after which no value is required, such as NX.
    pub flags: Vec<&'static str>,
    /// What its last arguments are, if they come in pairs or triples.
    pub tuples: Option<Tuples>,
}

/// Arguments that repeat in pairs or triples to the end of a command. Commands that state the number
/// of theirs are not among these, since the server notices a missing part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tuples {
    /// Pairs right after the key.
    Pairs,
    /// Pairs after flags such as NX.
    FlaggedPairs,
    /// Triples after such flags.
    FlaggedTriples,
    /// Pairs after XADD's options and id.
    StreamEntry,
}

impl Needs {
    pub(super) fn from_column(command: &str, column: &'static str) -> Option<Self> {
        let mut words = column.split(' ');
        let leading = words.next()?.parse().ok()?;
        let keyword = |word: &'static str| {
            word.rsplit_once('=').and_then(|(word, count)| Some((word, count.parse().ok()?)))
        };
        let tuples = match command {
            "HSET" | "HMSET" | "CMS.INCRBY" | "TOPK.INCRBY" => Some(Tuples::Pairs),
            "ZADD" => Some(Tuples::FlaggedPairs),
            "GEOADD" => Some(Tuples::FlaggedTriples),
            "XADD" => Some(Tuples::StreamEntry),
            _ => None,
        };
        let words: Vec<(&str, usize)> = words.map(keyword).collect::<Option<_>>()?;
        let (flags, keywords): (Vec<_>, _) = words.into_iter().partition(|&(_, count)| count == 0);
        Some(Self { leading, keywords, flags: flags.into_iter().map(|(word, _)| word).collect(), tuples })
    }
}
