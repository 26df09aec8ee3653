//! What an expression may evaluate to.

use std::{collections::BTreeSet, rc::Rc};

use super::{builtins::Builtin, interpreter::ContextId, tables::TableId, tree::FunctionId};
use crate::{
    diagnostic::Span,
    limits,
    model::{FamilyId, FieldId},
};

/// The most bytes or fragments of a string that are tracked. Twice the limit on a pattern's length.
pub(super) const MAX_TEXT_LEN: usize = 2 * limits::PATTERN_BYTES;

/// A part of a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fragment {
    Byte(u8),
    /// A field of the script's slot, which has one value throughout the call. It contains no brace.
    Bound(FieldId),
    /// Any text without braces: a value of this field, or else a number.
    Free(Option<FieldId>),
    /// Any text. Nothing after it is recorded.
    Any,
}

/// How a key in the slot relates to the schema. Used for the type and undeclared-key checks, not for the
/// proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// The entry of KEYS at this zero-based index, with its family if it has one.
    Declared(usize, Option<FamilyId>),
    /// The `prefix_of` argument for this family.
    Prefix(FamilyId),
    /// A `prefix_of` argument followed by one value, which makes a key of this family.
    Member(FamilyId),
    Other,
}

/// One thing that a value may be. A [`Value`] is a set of these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Case {
    Nil,
    /// Accompanies the `Nil` from a read past the end of KEYS or ARGV, and records where that read is.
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
        /// Whether a server may take the key for a keyword such as STORE. That can happen despite the tag,
        /// because keywords are compared only up to a NUL byte.
        may_steer: bool,
        /// Whether a NUL byte may come before the end of the tag.
        may_hold_nul: bool,
        role: Role,
    },
    /// The only key of a script. It defines the slot, so it is in the slot whatever it contains.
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

    /// The text that this case gives in a concatenation or as a command's argument; `None` if that is an
    /// error.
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

/// Everything that an expression may evaluate to. Empty if no value has reached it yet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Value(BTreeSet<Case>);

/// Beyond these counts, integers are widened to `Case::Number` and strings to any text, so that the analysis
/// of a loop ends.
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

    /// The single case, if there is just one. A read past the end of KEYS or ARGV counts as `Nil`.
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

    /// Adds `case`. Returns whether the set changed.
    pub fn add(&mut self, case: Case) -> bool {
        let (is_kind, widened, limit): (fn(&Case) -> bool, _, _) = match case {
            Case::Integer(_) | Case::Number => {
                (|case| matches!(case, Case::Integer(_)), Case::Number, MAX_INTEGERS)
            }
            Case::Text(_) => (|case| matches!(case, Case::Text(_)), Case::any_text(), MAX_TEXTS),
            _ => return self.0.insert(case),
        };
        if self.0.contains(&widened) || self.0.contains(&case) {
            return false;
        }
        if case == widened || self.0.iter().filter(|known| is_kind(known)).count() >= limit {
            self.0.retain(|known| !is_kind(known));
            return self.0.insert(widened);
        }
        self.0.insert(case)
    }

    /// Adds all cases of `other`. Returns whether the set changed.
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
