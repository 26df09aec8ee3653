//! Finds the keys among the arguments of a call, which may be only partly known.

use super::{Command, Keyword, Options, Place};

/// The arguments of a call, the command's name first.
pub trait Arguments {
    /// How many there are for certain.
    fn count(&self) -> usize;

    /// The bytes of one, if they are known.
    fn known(&self, position: usize) -> Option<&[u8]>;

    /// Whether any number more may follow. The position `count()` then stands for all of those.
    fn is_open(&self) -> bool {
        false
    }
}

/// Why a call may use more keys than were found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unclear {
    /// This argument should be a keyword, and is unknown or none.
    Keyword(usize),
    /// This argument is a BY or GET pattern.
    Pattern(usize),
}

impl Command {
    /// The types that a key found at `position` may have.
    pub fn types_at(&self, position: usize) -> &[crate::RedisType] {
        let fixed = self.keys.iter().find(|spec| spec.place == Place::At(position));
        fixed.or(self.keys.last()).map_or(&[], |spec| &spec.types)
    }

    /// Adds to `found` the position of every argument that is or may be a key.
    ///
    /// # Errors
    /// If there may be more.
    pub fn find_keys(&self, args: &impl Arguments, found: &mut Vec<usize>) -> Result<(), Unclear> {
        let count = args.count();
        let mut add = |first: usize, end: usize, step: usize| {
            found.extend((first..end.min(count)).step_by(step));
            found.extend((args.is_open() && end > count).then_some(count));
        };
        for spec in &self.keys {
            match spec.place {
                // An empty key there says that KEYS follows.
                Place::At(at) if self.name == "MIGRATE" && at < count && args.known(at) == Some(b"") => {}
                Place::At(at) => add(at, at + 1, 1),
                Place::Rest { first, step, .. } if args.is_open() => add(first, usize::MAX, step),
                Place::Rest { first, step, trailing } => add(first, count.saturating_sub(trailing), step),
                Place::Counted { count: at, step } => {
                    let stated = (at < count)
                        .then(|| str::from_utf8(args.known(at)?).ok()?.parse::<usize>().ok())
                        .flatten();
                    add(
                        at + 1,
                        stated.map_or(usize::MAX, |keys| keys.saturating_mul(step).saturating_add(at + 1)),
                        step,
                    );
                }
                Place::AfterKeyword => {}
            }
        }
        match self.keys.iter().any(|spec| spec.place == Place::AfterKeyword).then(|| self.options()).flatten()
        {
            Some(options) => read_options(&options, args, add),
            None => Ok(()),
        }
    }
}

fn read_options(
    options: &Options,
    args: &impl Arguments,
    mut add: impl FnMut(usize, usize, usize),
) -> Result<(), Unclear> {
    let (count, mut at, mut outcome) = (args.count(), options.first, Ok(()));
    while at < count {
        let word = args.known(at).ok_or(Unclear::Keyword(at))?;
        let keyword = options.keyword(word).ok_or(Unclear::Keyword(at))?;
        at += 1;
        match keyword {
            Keyword::Values(values) => at += values,
            Keyword::Store => {
                add(at, at + 1, 1);
                at += 1;
            }
            Keyword::Pattern => {
                // BY without a `*` only turns sorting off.
                let is_plain = at < count && args.known(at).is_some_and(|pattern| !pattern.contains(&b'*'));
                if !(is_plain && word.eq_ignore_ascii_case(b"BY")) {
                    outcome = Err(Unclear::Pattern(at.min(count - 1)));
                }
                at += 1;
            }
            Keyword::Streams | Keyword::Keys => {
                let has_ids = keyword == Keyword::Streams && !args.is_open();
                add(at, if has_ids { at + (count - at) / 2 } else { usize::MAX }, 1);
                return outcome;
            }
        }
    }
    if args.is_open() { Err(Unclear::Keyword(count)) } else { outcome }
}
