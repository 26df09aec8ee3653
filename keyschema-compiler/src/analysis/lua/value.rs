//! What an expression may evaluate to.

use std::{collections::BTreeSet, rc::Rc};

use super::{builtins::Builtin, interpreter::ContextId, tables::TableId, tree::FunctionId};
use crate::{
    diagnostic::Span,
    model::{FamilyId, FieldId},
};

/// A part of a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fragment {
    Byte(u8),
    /// The value that this call has for a field of its slot. It holds no brace.
    Bound(FieldId),
    /// Any text without braces: a value of this field, or else a number.
    Free(Option<FieldId>),
    /// Any text. Nothing after it is recorded.
    Any,
}

/// What a string in the slot is to the schema. The proof does not depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// The entry of KEYS at this place, with its family if it has one.
    Declared(usize, Option<FamilyId>),
    /// The `prefix_of` argument for this family.
    Prefix(FamilyId),
    /// Such a prefix and one value.
    Member(FamilyId),
    Other,
}

/// One possibility.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Case {
    Nil,
    /// Stands beside the `Nil` that a read past the end of KEYS or ARGV gives, and tells where that is.
    Missing {
        table: TableId,
        index: i64,
        span: Span,
    },
    False,
    True,
    Integer(i64),
    Number,
    Text(Rc<[Fragment]>),
    /// A string whose first braces hold the slot's tag. Nothing appended can move it.
    Tagged {
        /// A server compares keywords only up to a NUL byte, so even such a key can pass for one.
        may_steer: bool,
        /// It may have a NUL byte before its tag ends.
        may_hold_nul: bool,
        role: Role,
    },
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
        Self::Text(bytes.iter().map(|&byte| Fragment::Byte(byte)).collect())
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil | Self::Missing { .. })
    }

    pub fn any_text() -> Self {
        Self::Text(Rc::new([Fragment::Any]))
    }

    /// What it gives in a concatenation or as a command's argument; `None` if that is an error.
    pub fn fragments(&self) -> Option<Rc<[Fragment]>> {
        Some(match self {
            Self::Text(fragments) => Rc::clone(fragments),
            Self::Integer(number) => number.to_string().bytes().map(Fragment::Byte).collect(),
            Self::Number => Rc::new([Fragment::Free(None)]),
            Self::Tagged { .. } | Self::OnlyKey | Self::Unknown => Rc::new([Fragment::Any]),
            _ => return None,
        })
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        self.fragments()?
            .iter()
            .map(|fragment| if let Fragment::Byte(byte) = fragment { Some(*byte) } else { None })
            .collect()
    }
}

/// All possibilities. Empty where nothing is known to arrive yet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Value(BTreeSet<Case>);

/// Past these counts, cases give way to one that covers them, so that loops come to an end.
const MAX_INTEGERS: usize = 8;
const MAX_TEXTS: usize = 32;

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
        self.may_be_nil() || self.0.contains(&Case::False)
    }

    pub fn may_be_nil(&self) -> bool {
        self.0.contains(&Case::Nil) || self.0.contains(&Case::Unknown)
    }

    /// Whether it is nothing but a read past the end of KEYS or ARGV.
    pub fn is_missing(&self) -> bool {
        self.0.len() > 1 && self.0.iter().all(Case::is_nil)
    }

    pub fn boolean() -> Self {
        Self::from(Case::False).or(Case::True)
    }

    /// The cases in which a condition holds.
    pub fn truthy(&self) -> Self {
        Self(self.0.iter().filter(|case| !case.is_nil() && **case != Case::False).cloned().collect())
    }

    /// The cases in which a condition fails.
    pub fn falsy(&self) -> Self {
        let may_be = |case: &Case| self.0.contains(case) || self.0.contains(&Case::Unknown);
        Self([Case::Nil, Case::False].into_iter().filter(may_be).collect())
    }

    pub fn only(&self) -> Option<&Case> {
        self.0.first().filter(|_| self.0.len() == 1 || self.is_missing())
    }

    pub fn integer(&self) -> Option<i64> {
        if let Case::Integer(number) = self.only()? { Some(*number) } else { None }
    }

    /// The cases that a command would take as an argument. With any other, it does not run.
    pub fn as_arguments(&self) -> impl Iterator<Item = &Case> + Clone {
        self.0.iter().filter(|case| case.fragments().is_some())
    }

    /// Adds `case`, and tells whether that is news.
    pub fn add(&mut self, case: Case) -> bool {
        let (is_kind, cover, most): (fn(&Case) -> bool, _, _) = match case {
            Case::Integer(_) | Case::Number => {
                (|case| matches!(case, Case::Integer(_)), Case::Number, MAX_INTEGERS)
            }
            Case::Text(_) => (|case| matches!(case, Case::Text(_)), Case::any_text(), MAX_TEXTS),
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
