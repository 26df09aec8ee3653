//! What tables may hold. One `Table` stands for every table that one constructor makes in one context.

use std::collections::BTreeMap;

use super::{
    list::List,
    value::{Case, Value},
};
use crate::diagnostic::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TableId(pub usize);

pub(super) const KEYS: TableId = TableId(0);
pub(super) const ARGV: TableId = TableId(1);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum KnownKey {
    Index(i64),
    Text(Vec<u8>),
}

impl KnownKey {
    fn of(key: &Case) -> Option<Self> {
        match key {
            Case::Integer(index) => Some(Self::Index(*index)),
            Case::Text(_) => key.bytes().map(Self::Text),
            _ => None,
        }
    }
}

/// The possible contents of a table. Each method that writes to it returns whether it changed.
#[derive(Default)]
pub(super) struct Table {
    /// The constructor's items.
    pub list: List,
    fields: BTreeMap<KnownKey, Value>,
    /// Values stored by `t[#t + 1] = v` or `table.insert`, which can only be at an index that was `nil`.
    appended: Value,
    /// Values stored under a key that is not known.
    anywhere: Value,
    /// Where the table was passed to code that is not modelled, if anywhere.
    pub escape: Option<Span>,
}

impl Table {
    pub fn of(list: List) -> Self {
        Self { list, ..Self::default() }
    }

    pub fn is_unchanged(&self) -> bool {
        self.escape.is_none()
            && self.fields.is_empty()
            && self.appended.is_empty()
            && self.anywhere.is_empty()
    }

    /// Whether its list certainly has no item at `index`.
    pub fn lacks(&self, index: i64) -> bool {
        usize::try_from(index).map_or(true, |index| index == 0 || index > *self.list.lengths().end())
    }

    /// The number of steps that reading the whole table takes.
    pub fn size(&self) -> usize {
        self.fields.len() + self.list.items().len()
    }

    pub fn everything(&self) -> Value {
        let mut all = self.list.all();
        for value in self.fields.values().chain([&self.appended, &self.anywhere]) {
            all.join(value);
        }
        all
    }

    pub fn read(&self, key: &Case) -> Value {
        match KnownKey::of(key) {
            Some(name) => self.read_known(&name),
            None if key.is_nil() || *key == Case::False => self.anywhere.clone().or(Case::Nil),
            None => self.everything().or(Case::Nil),
        }
    }

    fn read_known(&self, name: &KnownKey) -> Value {
        let mut value = match name {
            &KnownKey::Index(index @ 1..) => self.list.get(index as usize - 1),
            _ => Case::Nil.into(),
        };
        value.join(&self.anywhere);
        if let Some(stored) = self.fields.get(name) {
            value.join(stored);
        }
        if matches!(name, KnownKey::Index(_)) && value.may_be_nil() {
            value.join(&self.appended);
        }
        value
    }

    pub fn write(&mut self, key: &Case, value: &Value) -> bool {
        match KnownKey::of(key) {
            Some(name) => self.fields.entry(name).or_default().join(value),
            None => self.anywhere.join(value),
        }
    }

    pub fn append(&mut self, value: &Value) -> bool {
        self.appended.join(value)
    }

    /// After a sort, a removal or an insertion in the middle, any item may be anywhere.
    pub fn shuffle(&mut self) -> bool {
        self.anywhere.join(&self.everything().or(Case::Nil))
    }

    /// The items from 1 to its length. With a `nil` among them, Lua may take any item before a `nil`
    /// for the last.
    pub fn items(&self) -> List {
        let listed = self.list.items().len() as i64;
        let items: Vec<_> = (1..=listed).map(|index| self.read_known(&KnownKey::Index(index))).collect();
        let mut more = self.list.more().clone().or(self.appended.clone());
        let beyond = self
            .fields
            .range(KnownKey::Index(listed + 1)..=KnownKey::Index(i64::MAX))
            .map(|(_, value)| value);
        for value in beyond.chain([&self.anywhere]).filter(|value| !value.is_empty()) {
            more.join(value);
            more.add(Case::Nil);
        }
        let without_gap = items.iter().take_while(|item| !item.may_be_nil()).count();
        List::any_number_of(more).after(items).or_as_short_as(without_gap)
    }
}
