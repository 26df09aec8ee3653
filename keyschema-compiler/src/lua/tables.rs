//! What tables may hold. One `Table` stands for all that one constructor makes in one context.

use std::collections::BTreeMap;

use super::value::{Case, Value, Values};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TableId(pub usize);

pub(super) const KEYS: TableId = TableId(0);
pub(super) const ARGV: TableId = TableId(1);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Name {
    Index(i64),
    Text(Vec<u8>),
}

impl Name {
    fn of(key: &Case) -> Option<Self> {
        match key {
            Case::Integer(index) => Some(Self::Index(*index)),
            Case::Text(_) => key.bytes().map(Self::Text),
            _ => None,
        }
    }
}

/// The methods that change it tell whether that is news.
#[derive(Default)]
pub(super) struct Table {
    /// The constructor's items.
    pub list: Option<Values>,
    fields: BTreeMap<Name, Value>,
    /// Stored after the last item, and so only where there was none.
    appended: Value,
    /// Stored under a key that is not known.
    anywhere: Value,
    /// Where it was handed to code that is not modelled.
    pub escape: Option<Span>,
}

impl Table {
    pub fn of(list: Values) -> Self {
        Self { list: Some(list), ..Self::default() }
    }

    /// Whether its list certainly has no item at `index`.
    pub fn lacks(&self, index: i64) -> bool {
        index < 1
            || self.list.as_ref().is_some_and(|list| list.rest.is_empty() && index > list.fixed.len() as i64)
    }

    /// The work that reading all of it takes.
    pub fn size(&self) -> usize {
        self.fields.len() + self.list.as_ref().map_or(0, |list| list.fixed.len())
    }

    pub fn everything(&self) -> Value {
        let mut all = self.list.as_ref().map(Values::all).unwrap_or_default();
        for value in self.fields.values().chain([&self.appended, &self.anywhere]) {
            all.join(value);
        }
        all
    }

    pub fn read(&self, key: &Case) -> Value {
        match Name::of(key) {
            Some(name) => self.read_name(&name),
            None if *key == Case::Falsy => self.anywhere.clone().or(Case::Falsy),
            None => self.everything().or(Case::Falsy),
        }
    }

    fn read_name(&self, name: &Name) -> Value {
        let mut value = match (name, &self.list) {
            (&Name::Index(index @ 1..), Some(list)) => list.get(index as usize - 1),
            _ => Case::Falsy.into(),
        };
        value.join(&self.anywhere);
        self.fields.get(name).map(|stored| value.join(stored));
        if matches!(name, Name::Index(_)) && value.may_be_falsy() {
            value.join(&self.appended);
        }
        value
    }

    pub fn write(&mut self, key: &Case, value: &Value) -> bool {
        match Name::of(key) {
            Some(name) => self.fields.entry(name).or_default().join(value),
            None => self.anywhere.join(value),
        }
    }

    pub fn append(&mut self, value: &Value) -> bool {
        self.appended.join(value)
    }

    /// After a sort, a removal or an insertion in the middle, any item may be anywhere.
    pub fn shuffle(&mut self) -> bool {
        self.anywhere.join(&self.everything().or(Case::Falsy))
    }

    /// The items from 1 to its length.
    pub fn items(&self) -> Values {
        let (len, mut rest) = self
            .list
            .as_ref()
            .map_or((0, Value::default()), |list| (list.fixed.len() as i64, list.rest.clone()));
        let fixed: Vec<_> = (1..=len).map(|index| self.read_name(&Name::Index(index))).collect();
        let beyond = self.fields.range(Name::Index(len + 1)..=Name::Index(i64::MAX)).map(|(_, value)| value);
        for value in beyond.chain([&self.appended, &self.anywhere]) {
            rest.join(value);
        }
        // A nil among the items may end the list early.
        if fixed.iter().any(Value::may_be_falsy) {
            rest.add(Case::Falsy);
        }
        Values { fixed, rest }
    }
}
