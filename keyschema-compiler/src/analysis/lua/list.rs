//! What a list of values may be: arguments, results, or the items of a table.
//!
//! Lua tells a missing value from a `nil`, and many functions go by how many they are given. So a list
//! keeps its possible lengths apart from its values.

use std::ops::RangeInclusive;

use super::value::{Case, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct List {
    /// What stands in each of the first places, if the list is that long.
    items: Vec<Value>,
    /// Any number of these may follow all of `items`.
    more: Value,
    /// It has at least this many values. Beyond `items.len()`, no list is known to arrive yet.
    least: usize,
}

/// A recursive function can lengthen a list for ever.
const LONGEST: usize = 256;

impl Default for List {
    /// No list at all, as from a call that never returns. That is not the empty list.
    fn default() -> Self {
        Self { items: Vec::new(), more: Value::default(), least: usize::MAX }
    }
}

impl List {
    pub fn empty() -> Self {
        Self::exactly([])
    }

    pub fn exactly(items: impl IntoIterator<Item = Value>) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        Self { least: items.len(), items, more: Value::default() }
    }

    pub fn any_number_of(value: impl Into<Value>) -> Self {
        Self { items: Vec::new(), more: value.into(), least: 0 }
    }

    /// `items`, and then this list.
    pub fn after(mut self, items: impl IntoIterator<Item = Value>) -> Self {
        let before = self.items.len();
        self.items.splice(0..0, items);
        self.least = self.least.saturating_add(self.items.len() - before);
        self
    }

    /// This list, or one that ends early after at least `least` values.
    pub fn or_as_short_as(self, least: usize) -> Self {
        Self { least: self.least.min(least), ..self }
    }

    pub fn or(mut self, other: impl Into<Self>) -> Self {
        self.join(&other.into());
        self
    }

    /// What stands in the places that are described one by one.
    pub fn items(&self) -> &[Value] {
        &self.items
    }

    /// What may follow those.
    pub fn more(&self) -> &Value {
        &self.more
    }

    pub fn lengths(&self) -> RangeInclusive<usize> {
        self.least.min(self.items.len())..=if self.more.is_empty() { self.items.len() } else { usize::MAX }
    }

    /// The value that Lua takes from place `index`: `nil` if the list is too short.
    pub fn get(&self, index: usize) -> Value {
        let value = self.items.get(index).unwrap_or(&self.more).clone();
        if index < self.least { value } else { value.or(Case::Nil) }
    }

    pub fn skip(&self, count: usize) -> Self {
        Self {
            items: self.items.iter().skip(count).cloned().collect(),
            more: self.more.clone(),
            least: self.least.saturating_sub(count),
        }
    }

    pub fn all(&self) -> Value {
        self.items.iter().chain([&self.more]).flat_map(Value::cases).cloned().collect()
    }

    /// Makes this cover `other` too, and tells whether that is news.
    pub fn join(&mut self, other: &Self) -> bool {
        let is_first = self.least > self.items.len() && self.items.is_empty();
        let described =
            if is_first { other.items.len() } else { other.items.len().min(LONGEST).max(self.items.len()) };
        // Lists that never arrive differ only in how far their `least` is out of reach.
        let least = if other.least > other.items.len() {
            self.least
        } else {
            self.least.min(other.least).min(described)
        };
        let mut grew = least < self.least || described > self.items.len();
        self.least = least;
        self.items.resize(described, self.more.clone());
        for (index, value) in self.items.iter_mut().enumerate() {
            grew |= value.join(other.items.get(index).unwrap_or(&other.more));
        }
        self.more.join(&other.skip(described).all()) | grew
    }
}

impl<T: Into<Value>> From<T> for List {
    fn from(value: T) -> Self {
        Self::exactly([value.into()])
    }
}
