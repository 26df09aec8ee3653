//! Collects the arguments of a command that a macro has laid out.

use alloc::vec::Vec;
use core::marker::PhantomData;

use super::{
    bounds::{OneArgument, Probe, SchemaKey, Values},
    held::Held,
    lists::List,
    syntax::{Span, Syntax},
    types::{KeyOf, Known},
};
use crate::{__private::Bytes, Family};

const NOT_SINGLE: &str = "keyschema: a ToSingleRedisArg value was not exactly one argument";
const UNFIT: &str = "keyschema: a value cannot be written as JSON, or names a key of the wrong family";
const NO_VALUE: &str = "keyschema: a None or an empty list stands where the command needs a value";
const SEVERAL_VALUES: &str = "keyschema: a list stands where the command needs one value";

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
    /// The position of its first key, if it has any.
    pub(crate) first_key: Option<usize>,
    keys: usize,
    /// `NOT_SINGLE` or `UNFIT`.
    bad_value: Option<&'static str>,
    /// Too few arguments are written out, so one of them is meant as a list.
    is_short: bool,
    spans: Vec<Span>,
}

impl<W: Words> Arguments<W> {
    pub fn new(syntax: &'static Syntax) -> Self {
        let mut words = W::with_room();
        words.push(syntax.name.as_bytes());
        Self::of(syntax, words)
    }

    fn of(syntax: &'static Syntax, words: W) -> Self {
        Self { syntax, words, first_key: None, keys: 0, bad_value: None, is_short: false, spans: Vec::new() }
    }

    /// For arguments of this command that are appended later.
    #[must_use]
    pub fn part(&self) -> Self {
        Self::of(self.syntax, W::default())
    }

    pub fn key<F: Family>(&mut self, key: &impl SchemaKey<F>) -> KeyOf<W, F> {
        self.key_bytes(&key.typed_key().__bytes);
        (<F::Kind as Known<F>>::ADDED, Held(PhantomData))
    }

    pub(super) fn own_key(&mut self, key: Bytes) {
        self.key_bytes(&key);
    }

    pub(crate) fn key_bytes(&mut self, key: &[u8]) {
        self.first_key = self.first_key.or(Some(self.position()));
        self.words.push(key);
        self.keys += 1;
    }

    pub fn single(&mut self, value: &impl OneArgument<W>) {
        let before = self.position();
        self.add(value);
        if self.position() != before + 1 {
            self.bad_value = Some(NOT_SINGLE);
        }
    }

    fn add(&mut self, values: &impl Values<W>) {
        values.write_to(&mut self.words);
        if values.has_failed() {
            self.bad_value = Some(UNFIT);
        }
    }

    pub fn tail(&mut self, values: &impl Values<W>) {
        self.write(values, false);
    }

    pub(super) fn write(&mut self, values: &impl Values<W>, is_one_value: bool) {
        let position = self.position();
        self.add(values);
        self.note_span(position, is_one_value);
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
        self.note_span(position, false);
    }

    fn note_span(&mut self, position: usize, is_one_value: bool) {
        let width = self.position() - position;
        if width != 1 && self.syntax.may_need_value_at(position) {
            self.spans.push(Span { position, width, is_one_value });
        }
    }

    pub fn expect_list(&mut self) {
        self.is_short = true;
    }

    /// Appends `numkeys`, then the keys.
    pub fn counted(&mut self, keys: &Self) {
        self.words.push(&crate::__private::integer(keys.keys));
        self.append(keys);
    }

    pub fn append(&mut self, more: &Self) {
        self.first_key = self.first_key.or(more.first_key.map(|position| self.position() + position));
        more.words.iter().for_each(|word| self.words.push(word));
        self.keys += more.keys;
        self.bad_value = self.bad_value.or(more.bad_value);
    }

    /// Why the command must not be sent.
    pub(crate) fn flaw(&self) -> Option<&'static str> {
        if self.bad_value.is_some() || self.spans.is_empty() {
            return self.bad_value;
        }
        let arguments: Vec<_> = self.words.iter().collect();
        self.spans.iter().find_map(|&span| match span.width {
            0 => self.syntax.lacks_value(span, &arguments).then_some(NO_VALUE),
            _ => self.syntax.overflows(span, &arguments, self.is_short).then_some(SEVERAL_VALUES),
        })
    }
}
