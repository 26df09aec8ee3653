//! Finds the keys among arguments as a server gets them, which may be only partly known.

use super::{Command, Hazard, Keyword, Options, Reader, STEERING_WORDS};
use crate::model::RedisType;

/// The arguments of a call, the command's name first.
pub trait Arguments {
    /// The number of arguments, not counting an open-ended tail (see [`Self::is_open`]).
    fn count(&self) -> usize;

    /// The bytes of the argument at `position`, if they are known.
    fn known(&self, position: usize) -> Option<&[u8]>;

    /// Whether the argument at `position` may be one of the [`STEERING_WORDS`].
    fn may_steer(&self, position: usize) -> bool {
        self.known(position)
            .is_none_or(|word| STEERING_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes())))
    }

    /// Whether any number of further arguments may follow. The position `count()` then stands for all of
    /// those.
    fn is_open(&self) -> bool {
        false
    }
}

/// An argument that is or may be a key.
#[derive(Clone, Copy, Debug)]
pub struct FoundKey {
    /// The argument's position; the command's name is at 0.
    pub position: usize,
    /// The types that it may have.
    pub types: &'static [RedisType],
    /// False if being a key depends on an unknown argument count or `numkeys`.
    pub is_certain: bool,
}

/// Why a call may use more keys than were found, and the position of the argument that is to blame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unclear {
    /// A keyword is expected here, but the argument's value is unknown or is not a keyword.
    Keyword(usize),
    /// The argument is a BY or GET pattern of SORT.
    Pattern(usize),
    /// The argument is a STORE destination that may spell a keyword, and options follow it.
    Destination(usize),
}

impl Command {
    /// Adds to `found` every argument that is or may be a key.
    ///
    /// # Errors
    /// If the call may use keys that were not found.
    pub fn find_keys(&'static self, args: &impl Arguments, found: &mut Vec<FoundKey>) -> Result<(), Unclear> {
        let mut reader = KeyFinder { args, next: 1, found, unclear: None };
        self.walk(&mut reader)?;
        reader.unclear.map_or(Ok(()), Err)
    }

    /// Whether the call may use a database other than 0, which is the only one that a cluster has.
    pub fn may_use_other_database(&self, args: &impl Arguments) -> bool {
        let known = |position| if position < args.count() { args.known(position) } else { None };
        let is_other = |position| known(position) != Some(b"0");
        match self.name {
            "SELECT" => is_other(1),
            "MOVE" | "SWAPDB" => true,
            // COPY source destination [DB number] [REPLACE]
            "COPY" => (3..args.count())
                .any(|at| known(at).is_some_and(|word| word.eq_ignore_ascii_case(b"DB")) && is_other(at + 1)),
            _ => false,
        }
    }
}

struct KeyFinder<'a, A> {
    args: &'a A,
    next: usize,
    found: &'a mut Vec<FoundKey>,
    /// A hazard after which the other keys can still be found.
    unclear: Option<Unclear>,
}

impl<A: Arguments> KeyFinder<'_, A> {
    /// Takes every `step`th argument before `end` as a key. With `usize::MAX`, that is all of them.
    fn take_keys(&mut self, end: usize, step: usize, types: &'static [RedisType], is_certain: bool) {
        let count = self.args.count();
        let positions = (self.next..end.min(count)).step_by(step);
        self.found.extend(positions.map(|position| FoundKey { position, types, is_certain }));
        if self.args.is_open() && end > count {
            let are_all_keys = is_certain && step == 1 && end == usize::MAX;
            self.found.push(FoundKey { position: count, types, is_certain: are_all_keys });
        }
        self.next = end;
    }

    fn next_known(&self) -> Option<&[u8]> {
        (self.next < self.args.count()).then(|| self.args.known(self.next))?
    }
}

impl<A: Arguments> Reader for KeyFinder<'_, A> {
    type Error = Unclear;

    fn values_up_to(&mut self, position: usize) -> Result<(), Unclear> {
        self.next = position;
        Ok(())
    }

    fn values(&mut self, count: usize) -> Result<(), Unclear> {
        self.values_up_to(self.next + count)
    }

    fn key(&mut self, types: &'static [RedisType]) -> Result<(), Unclear> {
        self.take_keys(self.next + 1, 1, types, true);
        Ok(())
    }

    fn keys(&mut self, step: usize, trailing: usize, types: &'static [RedisType]) -> Result<(), Unclear> {
        match self.args.is_open() {
            true => self.take_keys(usize::MAX, step, types, trailing == 0),
            false => self.take_keys(self.args.count().saturating_sub(trailing), step, types, true),
        }
        Ok(())
    }

    fn counted_keys(&mut self, step: usize, types: &'static [RedisType]) -> Result<(), Unclear> {
        let numkeys = self.next_known().and_then(|number| str::from_utf8(number).ok()?.parse::<u32>().ok());
        self.next += 1;
        let end =
            numkeys.map_or(usize::MAX, |keys| (keys as usize).saturating_mul(step).saturating_add(self.next));
        self.take_keys(end, step, types, numkeys.is_some());
        Ok(())
    }

    fn streams(&mut self, types: &'static [RedisType]) -> Result<(), Unclear> {
        match self.args.is_open() {
            true => self.take_keys(usize::MAX, 1, types, false),
            false => self.take_keys(self.next + (self.args.count() - self.next) / 2, 1, types, true),
        }
        Ok(())
    }

    fn keyword(&mut self, options: &Options) -> Result<Option<(&'static str, Keyword)>, Unclear> {
        if self.next >= self.args.count() && !self.args.is_open() {
            return Ok(None);
        }
        let keyword = self.next_known().and_then(|word| options.keyword(word));
        let keyword = keyword.ok_or(Unclear::Keyword(self.next.min(self.args.count())))?;
        self.next += 1;
        Ok(Some(keyword))
    }

    fn destination(&mut self, types: &'static [RedisType]) -> Result<(), Unclear> {
        self.key(types)
    }

    fn next_bytes(&self) -> Option<Vec<u8>> {
        self.next_known().map(<[u8]>::to_vec)
    }

    fn next_may_steer(&self) -> bool {
        self.next + 1 < self.args.count() && self.args.may_steer(self.next)
    }

    fn hazard(&mut self, hazard: Hazard) -> Result<(), Unclear> {
        match hazard {
            Hazard::Pattern(_) => self.unclear = Some(Unclear::Pattern(self.next.min(self.args.count() - 1))),
            // Both destinations are reported as keys, so it does not matter which one the server uses.
            Hazard::SecondDestination => {}
            Hazard::DestinationAsKeyword => {
                if self.next_known().is_some_and(|key| key.eq_ignore_ascii_case(b"STORE")) {
                    self.found.push(FoundKey { position: self.next + 1, types: &[], is_certain: false });
                }
                self.unclear = Some(Unclear::Destination(self.next));
            }
        }
        Ok(())
    }
}
