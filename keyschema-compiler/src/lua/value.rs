//! What an expression may evaluate to.

use std::{collections::BTreeSet, rc::Rc};

use super::{builtins::Builtin, interpreter::ContextId, tables::TableId, tree::FunctionId};
use crate::model::FieldId;

/// A part of a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Piece {
    Byte(u8),
    /// The value that this call has for a field of its slot. It holds no brace.
    Bound(FieldId),
    /// Any text without braces: a value of this field, or else a number.
    Free(Option<FieldId>),
    /// Any text. Nothing after it is recorded.
    Any,
}

/// One possibility.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Case {
    Falsy,
    True,
    Integer(i64),
    Number,
    Text(Rc<[Piece]>),
    /// A string that starts with the slot's tag, closed. Nothing appended can move it.
    Tagged,
    /// The only key of a script, whose slot is its own whatever it holds.
    OnlyKey,
    /// Data, or anything that has escaped.
    Unknown,
    Table(TableId),
    Closure(FunctionId, ContextId),
    Library(&'static str),
    Builtin(Builtin),
}

impl Case {
    pub fn literal(bytes: &[u8]) -> Self {
        Self::Text(bytes.iter().map(|&byte| Piece::Byte(byte)).collect())
    }

    pub fn any_text() -> Self {
        Self::Text(Rc::new([Piece::Any]))
    }

    /// What it gives in a concatenation or as a command's argument; `None` if that is an error.
    pub fn pieces(&self) -> Option<Rc<[Piece]>> {
        Some(match self {
            Self::Text(pieces) => Rc::clone(pieces),
            Self::Integer(number) => number.to_string().bytes().map(Piece::Byte).collect(),
            Self::Number => Rc::new([Piece::Free(None)]),
            Self::Tagged | Self::OnlyKey | Self::Unknown => Rc::new([Piece::Any]),
            _ => return None,
        })
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        self.pieces()?
            .iter()
            .map(|piece| if let Piece::Byte(byte) = piece { Some(*byte) } else { None })
            .collect()
    }
}

/// All possibilities. Empty where nothing is known to arrive yet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Value(BTreeSet<Case>);

/// Past these counts, cases give way to one that covers them, so that loops come to an end.
const MOST_INTEGERS: usize = 8;
const MOST_TEXTS: usize = 32;

impl Value {
    pub fn cases(&self) -> impl Iterator<Item = &Case> + Clone {
        self.0.iter()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn may_be_falsy(&self) -> bool {
        self.0.contains(&Case::Falsy) || self.0.contains(&Case::Unknown)
    }

    pub fn only(&self) -> Option<&Case> {
        self.0.first().filter(|_| self.0.len() == 1)
    }

    pub fn integer(&self) -> Option<i64> {
        if let Case::Integer(number) = self.only()? { Some(*number) } else { None }
    }

    /// The cases that a command would take as an argument. With any other, it does not run.
    pub fn as_arguments(&self) -> impl Iterator<Item = &Case> + Clone {
        self.0.iter().filter(|case| case.pieces().is_some())
    }

    /// Adds `case`, and tells whether that is news.
    pub fn add(&mut self, case: Case) -> bool {
        let (is_kind, cover, most): (fn(&Case) -> bool, _, _) = match case {
            Case::Integer(_) | Case::Number => {
                (|case| matches!(case, Case::Integer(_)), Case::Number, MOST_INTEGERS)
            }
            Case::Text(_) => (|case| matches!(case, Case::Text(_)), Case::any_text(), MOST_TEXTS),
            _ => return self.0.insert(case),
        };
        if self.0.contains(&cover) || self.0.contains(&case) {
            return false;
        }
        if case == cover || self.0.iter().filter(|known| is_kind(known)).count() >= most {
            self.0.retain(|known| !is_kind(known));
            return self.0.insert(cover);
        }
        self.0.insert(case)
    }

    /// Adds all of `other`, and tells whether that is news.
    pub fn join(&mut self, other: &Self) -> bool {
        other.0.iter().fold(false, |grew, case| self.add(case.clone()) | grew)
    }

    pub fn or(mut self, other: impl Into<Self>) -> Self {
        self.join(&other.into());
        self
    }
}

impl From<Case> for Value {
    fn from(case: Case) -> Self {
        Self(BTreeSet::from([case]))
    }
}

impl FromIterator<Case> for Value {
    fn from_iter<I: IntoIterator<Item = Case>>(cases: I) -> Self {
        let mut value = Self::default();
        for case in cases {
            value.add(case);
        }
        value
    }
}

/// A list of values: arguments, results, or the items of a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Values {
    pub fixed: Vec<Value>,
    /// Unless this is empty, the length is not certain, and any number of these may follow.
    pub rest: Value,
}

impl Values {
    pub fn any_number_of(value: impl Into<Value>) -> Self {
        Self { fixed: Vec::new(), rest: value.into() }
    }

    pub fn get(&self, index: usize) -> Value {
        self.fixed.get(index).cloned().unwrap_or_else(|| self.rest.clone().or(Case::Falsy))
    }

    pub fn skip(&self, count: usize) -> Self {
        Self { fixed: self.fixed.iter().skip(count).cloned().collect(), rest: self.rest.clone() }
    }

    pub fn after(mut self, first: Value) -> Self {
        self.fixed.insert(0, first);
        self
    }

    pub fn all(&self) -> Value {
        self.fixed.iter().chain([&self.rest]).flat_map(Value::cases).cloned().collect()
    }

    /// Makes `known` cover `other` too, and tells whether that is news.
    pub fn join(known: &mut Option<Self>, other: &Self) -> bool {
        /// A recursive function can lengthen a list for ever.
        const LONGEST: usize = 256;
        let Some(known) = known else {
            *known = Some(other.clone());
            return true;
        };
        let mut grew = false;
        while known.fixed.len() < other.fixed.len().min(LONGEST) {
            known.fixed.push(known.get(known.fixed.len()));
            known.rest.add(Case::Falsy);
            grew = true;
        }
        for (index, value) in known.fixed.iter_mut().enumerate() {
            grew |= value.join(&other.get(index));
        }
        grew |= known.fixed.len() != other.fixed.len() && known.rest.add(Case::Falsy);
        known.rest.join(&other.skip(known.fixed.len()).all()) | grew
    }
}

impl<T: Into<Value>> From<T> for Values {
    fn from(value: T) -> Self {
        Self { fixed: vec![value.into()], rest: Value::default() }
    }
}
