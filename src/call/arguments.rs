//! Collects the arguments of a command that a macro has laid out.

use alloc::vec::Vec;
use core::marker::PhantomData;

use super::{
    bounds::{OneArgument, Probe, SchemaKey, Values},
    lists::List,
    syntax::{Gap, Syntax},
    types::KeyOf,
};
use crate::__private::Bytes;

const NOT_SINGLE: &str = "keyschema: a ToSingleRedisArg value was not exactly one argument";
const NO_VALUE: &str = "keyschema: a None or an empty list stands where the command needs a value";

/// A client's own list of a command's arguments, its name first.
pub trait Words: Default {
    /// With room for most commands, so that they allocate once.
    fn with_room() -> Self;

    fn push(&mut self, word: &[u8]);

    fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]>;
}

#[derive(Debug)]
pub struct Arguments<W> {
    pub(crate) syntax: &'static Syntax,
    pub(crate) words: W,
    /// Of its keys, if it has any.
    pub(crate) slot: Option<u16>,
    keys: usize,
    /// A value was not the one argument that its type promised, so the keys are not where they belong.
    is_shifted: bool,
    gaps: Vec<Gap>,
}

impl<W: Words> Arguments<W> {
    pub fn new(syntax: &'static Syntax) -> Self {
        let mut words = W::with_room();
        words.push(syntax.name.as_bytes());
        Self::of(syntax, words)
    }

    fn of(syntax: &'static Syntax, words: W) -> Self {
        Self { syntax, words, slot: None, keys: 0, is_shifted: false, gaps: Vec::new() }
    }

    /// For arguments of this command that are appended later.
    #[must_use]
    pub fn part(&self) -> Self {
        Self::of(self.syntax, W::default())
    }

    pub fn key<F>(&mut self, key: &impl SchemaKey<F>) -> KeyOf<F> {
        self.key_bytes(&key.typed_key().__bytes);
        KeyOf(PhantomData)
    }

    pub(super) fn own_key(&mut self, key: Bytes) {
        self.key_bytes(&key);
    }

    pub(crate) fn key_bytes(&mut self, key: &[u8]) {
        self.words.push(key);
        self.slot.get_or_insert_with(|| crate::slot(key));
        self.keys += 1;
    }

    pub fn single(&mut self, value: &impl OneArgument<W>) {
        let before = self.position();
        value.write_to(&mut self.words);
        self.is_shifted |= self.position() != before + 1;
    }

    pub fn tail(&mut self, values: &impl Values<W>) {
        self.write(values, false);
    }

    pub(super) fn write(&mut self, values: &impl Values<W>, is_one_value: bool) {
        let position = self.position();
        values.write_to(&mut self.words);
        self.note_gap(position, is_one_value);
    }

    pub fn list<'a, T: Values<W>>(&self, values: &'a T) -> List<'a, W, T> {
        List(values, PhantomData)
    }

    pub fn probe<'a, T>(&self, values: &'a T) -> Probe<'a, W, T> {
        Probe(values, PhantomData)
    }

    /// Of the next argument.
    pub fn position(&self) -> usize {
        self.words.iter().len()
    }

    /// Ends a `for` that began at `position`.
    pub fn end_list(&mut self, position: usize) {
        self.note_gap(position, false);
    }

    fn note_gap(&mut self, position: usize, is_one_value: bool) {
        if self.position() == position {
            self.gaps.push(Gap { position, is_one_value });
        }
    }

    /// Appends `numkeys`, then the keys.
    pub fn counted(&mut self, keys: &Self) {
        self.words.push(&crate::__private::integer(keys.keys));
        self.append(keys);
    }

    pub fn append(&mut self, more: &Self) {
        more.words.iter().for_each(|word| self.words.push(word));
        self.slot = self.slot.or(more.slot);
        self.keys += more.keys;
        self.is_shifted |= more.is_shifted;
    }

    /// Why the command must not be sent.
    pub(crate) fn flaw(&self) -> Option<&'static str> {
        let lacks_value = !self.gaps.is_empty() && {
            let arguments: Vec<_> = self.words.iter().collect();
            self.gaps.iter().any(|&gap| self.syntax.is_shifted_by(gap, &arguments))
        };
        self.is_shifted.then_some(NOT_SINGLE).or(lacks_value.then_some(NO_VALUE))
    }
}
