//! What a list of values may be: arguments, results, or the items of a table.
//!
//! Lua tells a missing value from a `nil`, and many functions go by how many they are given. So a list
//! keeps its possible lengths apart from its values.

use std::ops::RangeInclusive;

use super::value::{Case, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct List {
    /// The possible values at each leading index, if the list is that long.
    items: Vec<Value>,
    /// Any number of these may follow all of `items`.
    more: Value,
    /// The minimum length. Greater than `items.len()` if no list has reached this point yet (see `default`).
    min_len: usize,
}

/// How many items are tracked individually. A limit is needed because recursion can lengthen a list for ever.
pub(super) const MAX_ITEMS: usize = 256;

impl Default for List {
    /// No list at all, as from a call that never returns. That is not the empty list.
    fn default() -> Self {
        Self { items: Vec::new(), more: Value::default(), min_len: usize::MAX }
    }
}

impl List {
    pub fn empty() -> Self {
        Self::exactly([])
    }

    pub fn exactly(items: impl IntoIterator<Item = Value>) -> Self {
        let items: Vec<_> = items.into_iter().collect();
        Self { min_len: items.len(), items, more: Value::default() }
    }

    pub fn any_number_of(value: impl Into<Value>) -> Self {
        Self { items: Vec::new(), more: value.into(), min_len: 0 }
    }

    /// `items`, and then this list.
    pub fn after(mut self, items: impl IntoIterator<Item = Value>) -> Self {
        let before = self.items.len();
        self.items.splice(0..0, items);
        self.min_len = self.min_len.saturating_add(self.items.len() - before);
        self
    }

    /// This list, or one that ends early after at least `min_len` values.
    pub fn or_as_short_as(self, min_len: usize) -> Self {
        Self { min_len: self.min_len.min(min_len), ..self }
    }

    pub fn or(mut self, other: impl Into<Self>) -> Self {
        self.join(&other.into());
        self
    }

    /// The leading values, which are tracked individually.
    pub fn items(&self) -> &[Value] {
        &self.items
    }

    /// The values that may follow [`Self::items`], any number of times.
    pub fn more(&self) -> &Value {
        &self.more
    }

    pub fn lengths(&self) -> RangeInclusive<usize> {
        self.min_len.min(self.items.len())..=if self.more.is_empty() { self.items.len() } else { usize::MAX }
    }

    /// The value at the zero-based `index`, including `nil` if the list may be too short.
    pub fn get(&self, index: usize) -> Value {
        let value = self.items.get(index).unwrap_or(&self.more).clone();
        if index < self.min_len { value } else { value.or(Case::Nil) }
    }

    pub fn skip(&self, count: usize) -> Self {
        Self {
            items: self.items.iter().skip(count).cloned().collect(),
            more: self.more.clone(),
            min_len: self.min_len.saturating_sub(count),
        }
    }

    pub fn all(&self) -> Value {
        self.items.iter().chain([&self.more]).flat_map(Value::cases).cloned().collect()
    }

    /// Widens this list to cover `other` too. Returns whether it changed.
    pub fn join(&mut self, other: &Self) -> bool {
        let is_unreached = self.min_len > self.items.len() && self.items.is_empty();
        let item_count = if is_unreached {
            other.items.len()
        } else {
            other.items.len().min(MAX_ITEMS).max(self.items.len())
        };
        // An unreached `other` has no real `min_len`, so ignore it.
        let min_len = if other.min_len > other.items.len() {
            self.min_len
        } else {
            self.min_len.min(other.min_len).min(item_count)
        };
        let mut grew = min_len < self.min_len || item_count > self.items.len();
        self.min_len = min_len;
        self.items.resize(item_count, self.more.clone());
        for (index, value) in self.items.iter_mut().enumerate() {
            grew |= value.join(other.items.get(index).unwrap_or(&other.more));
        }
        self.more.join(&other.skip(item_count).all()) | grew
    }
}

impl<T: Into<Value>> From<T> for List {
    fn from(value: T) -> Self {
        Self::exactly([value.into()])
    }
}
