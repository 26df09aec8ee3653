//! Walks over a command's arguments. The walk knows the command's grammar and hazards; a [`Reader`] knows
//! only how its arguments are represented.

use super::{Command, KeyPosition, Keyword, Options};
use crate::model::RedisType;

/// The arguments of one call, taken from the left. Positions count from the command's name, which is 0.
pub trait Reader {
    /// What ends the walk early.
    type Error;

    /// Takes non-key arguments until the next one is at `position`.
    fn values_up_to(&mut self, position: usize) -> Result<(), Self::Error>;

    /// Takes `count` non-key arguments.
    fn values(&mut self, count: usize) -> Result<(), Self::Error>;

    /// Takes one key.
    fn key(&mut self, types: &'static [RedisType]) -> Result<(), Self::Error>;

    /// Takes all that is left: keys, each the first of `step` arguments, and then `trailing` values.
    fn keys(&mut self, step: usize, trailing: usize, types: &'static [RedisType]) -> Result<(), Self::Error>;

    /// Takes `numkeys` and that many keys, each the first of `step` arguments.
    fn counted_keys(&mut self, step: usize, types: &'static [RedisType]) -> Result<(), Self::Error>;

    /// Takes all that is left: keys, and an id for each.
    fn streams(&mut self, types: &'static [RedisType]) -> Result<(), Self::Error>;

    /// Takes one of the keywords in `options`, unless no argument is left.
    fn keyword(&mut self, options: &Options) -> Result<Option<(&'static str, Keyword)>, Self::Error>;

    /// Takes the key that a result is stored in.
    fn destination(&mut self, types: &'static [RedisType]) -> Result<(), Self::Error>;

    /// The bytes of the next argument, if they are known.
    fn next_bytes(&self) -> Option<Vec<u8>>;

    /// Whether the next argument may be one of the [`STEERING_WORDS`](super::STEERING_WORDS), and others
    /// are sent after it.
    fn next_may_steer(&self) -> bool;

    /// Called when the next argument is a hazard.
    fn hazard(&mut self, hazard: Hazard) -> Result<(), Self::Error>;
}

/// A way in which a server may use, or route by, other keys than the call appears to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// A pattern after this keyword, from which the server makes keys in any slot.
    Pattern(&'static str),
    /// A second destination. A server may check the slot of one and write the other.
    SecondDestination,
    /// A destination that may spell a keyword. To find the slot, a server searches for keywords without
    /// skipping the destination, so it takes the option after a key named `store` for a key.
    DestinationAsKeyword,
}

impl Command {
    /// Leads `reader` through the arguments, up to the last one that can be a key.
    ///
    /// # Errors
    /// The reader's.
    pub fn walk<R: Reader>(&'static self, reader: &mut R) -> Result<(), R::Error> {
        for spec in &self.keys {
            match spec.position {
                KeyPosition::At(position) => {
                    reader.values_up_to(position)?;
                    // MIGRATE takes an empty key to mean that the keys follow the KEYS option.
                    if !(self.name == "MIGRATE" && reader.next_bytes().is_some_and(|key| key.is_empty())) {
                        reader.key(&spec.types)?;
                    }
                }
                KeyPosition::Rest { first, step, trailing } => {
                    reader.values_up_to(first)?;
                    reader.keys(step, trailing, &spec.types)?;
                }
                KeyPosition::Counted { count, step } => {
                    reader.values_up_to(count)?;
                    reader.counted_keys(step, &spec.types)?;
                }
                // A test makes sure that each such command has options.
                KeyPosition::AfterKeyword => {
                    return self
                        .options()
                        .map_or(Ok(()), |options| walk_options(&options, &spec.types, reader));
                }
            }
        }
        Ok(())
    }
}

fn walk_options<R: Reader>(
    options: &Options,
    types: &'static [RedisType],
    reader: &mut R,
) -> Result<(), R::Error> {
    reader.values_up_to(options.first)?;
    let mut has_destination = false;
    while let Some((word, keyword)) = reader.keyword(options)? {
        match keyword {
            Keyword::Values(count) => reader.values(count)?,
            Keyword::Pattern => {
                // BY without a `*` only turns sorting off.
                if word != "BY" || reader.next_bytes().is_none_or(|pattern| pattern.contains(&b'*')) {
                    reader.hazard(Hazard::Pattern(word))?;
                }
                reader.values(1)?;
            }
            Keyword::Store => {
                if std::mem::replace(&mut has_destination, true) {
                    reader.hazard(Hazard::SecondDestination)?;
                }
                if reader.next_may_steer() {
                    reader.hazard(Hazard::DestinationAsKeyword)?;
                }
                reader.destination(types)?;
            }
            Keyword::Streams => return reader.streams(types),
            Keyword::Keys => return reader.keys(1, 0, types),
        }
    }
    Ok(())
}
