//! Which arguments of a command require a value. A `None` there would send nothing and shift the later
//! arguments left, which the server may accept without an error.

/// The arguments of one command that require a value.
#[derive(Debug)]
pub struct Needs {
    /// How many leading arguments, including the name, must be exactly one value each.
    pub leading: usize,
    /// Keywords, each with how many values follow it.
    pub keywords: Vec<(&'static str, usize)>,
    /// Keywords after which no value is required, such as NX.
    pub flags: Vec<&'static str>,
    /// The shape of the trailing arguments, if they come in pairs or triples.
    pub tuples: Option<Tuples>,
}

/// Arguments that repeat in pairs or triples to the end of a command. Commands with an explicit count are
/// left out, since the server notices a missing part.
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
