//! Tells whether a read past the end of KEYS or ARGV is used without a guard.
//!
//! Such a read is always `nil`, so a guard like `if ARGV[3] then` makes the code behind it dead. The slot
//! proof does not depend on conditions, and covers dead code too.

use std::cmp::Ordering;

use super::{
    Problem,
    builtins::Builtin,
    interpreter::Interpreter,
    tables::KEYS,
    tree::{Binary, Expr, Kind, Suffix, Unary},
    value::{Case, Value},
};

/// Whether a run of the script reaches a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Never,
    Maybe,
    Always,
}

impl Reach {
    /// The reach of the branch taken if `condition` holds, and of the branch taken if it fails.
    pub fn split(self, condition: &Value) -> [Self; 2] {
        let (holds, fails) = (!condition.truthy().is_empty(), condition.may_be_falsy());
        let reach = |may_be_taken: bool, may_be_skipped: bool| {
            if !may_be_taken {
                Self::Never
            } else if may_be_skipped {
                self.min(Self::Maybe)
            } else {
                self
            }
        };
        [reach(holds, fails), reach(fails, holds)]
    }
}

impl<'a> Interpreter<'a> {
    /// Reports `value` if it is a read past the end of KEYS or ARGV. Called wherever `nil` is an error.
    pub(super) fn require_non_nil(&mut self, value: &Value) {
        if self.reach == Reach::Never || !value.is_missing() {
            return;
        }
        for case in value.cases() {
            if let &Case::Missing { table, index, span } = case {
                self.report(
                    span,
                    if table == KEYS { Problem::NoSuchKey(index) } else { Problem::NoSuchArgument(index) },
                );
            }
        }
    }

    /// What `expr` may be as a condition, with comparisons evaluated. Never calls the script's functions.
    pub(super) fn condition(&mut self, expr: &'a Expr) -> Value {
        self.steps += 1;
        match &expr.kind {
            Kind::First(inner) => self.condition(inner),
            Kind::Unary(Unary::Not, operand) => {
                let operand = self.condition(operand);
                booleans(
                    [operand.may_be_falsy().then_some(true), (!operand.truthy().is_empty()).then_some(false)]
                        .into_iter()
                        .flatten(),
                )
            }
            Kind::Binary(first, rest) => {
                let first = self.condition(first);
                rest.iter()
                    .fold(first, |left, (operator, right)| self.binary_condition(&left, *operator, right))
            }
            Kind::Unary(Unary::Length, operand) if is_name(operand) => self.value(expr),
            Kind::Suffixed(first, suffixes) if is_name(first) => match &suffixes[..] {
                [(Suffix::Index(key), _)] if matches!(key.kind, Kind::Number(_) | Kind::Local(_)) => {
                    self.value(expr)
                }
                [(Suffix::Call(arguments), _)] if arguments.len() == 1 => {
                    match (self.value(first).only(), self.condition(&arguments[0])) {
                        (_, argument) if argument.is_empty() => argument,
                        (Some(Case::Builtin(Builtin::ToNumber)), argument) if argument.is_missing() => {
                            argument
                        }
                        (Some(Case::Builtin(Builtin::Type)), argument) if argument.is_missing() => {
                            Case::literal(b"nil").into()
                        }
                        _ => Case::Unknown.into(),
                    }
                }
                _ => Case::Unknown.into(),
            },
            Kind::Nil | Kind::False | Kind::True | Kind::Number(_) | Kind::Text(_) | Kind::Local(_) => {
                self.value(expr)
            }
            _ => Case::Unknown.into(),
        }
    }

    /// Like [`Self::condition`], for `left operator right`.
    pub(super) fn binary_condition(&mut self, left: &Value, operator: Binary, right: &'a Expr) -> Value {
        match operator {
            Binary::And if left.truthy().is_empty() => left.clone(),
            Binary::And => self.condition(right).or(left.falsy()),
            Binary::Or if left.may_be_falsy() => self.condition(right).or(left.truthy()),
            Binary::Or => left.clone(),
            Binary::Concat | Binary::Add | Binary::Subtract | Binary::OtherArithmetic => Case::Unknown.into(),
            _ => {
                let right = self.condition(right);
                let pairs = left.cases().flat_map(|a| right.cases().map(move |b| (a, b)));
                booleans(pairs.flat_map(|(a, b)| {
                    compare(a, operator, b).map_or(vec![false, true], |holds| vec![holds])
                }))
            }
        }
    }
}

fn is_name(expr: &Expr) -> bool {
    matches!(expr.kind, Kind::Local(_) | Kind::Global(_))
}

fn booleans(truths: impl Iterator<Item = bool>) -> Value {
    truths.map(|holds| if holds { Case::True } else { Case::False }).collect()
}

fn compare(a: &Case, operator: Binary, b: &Case) -> Option<bool> {
    let order = match (a, b) {
        (Case::Integer(a), Case::Integer(b)) => a.cmp(b),
        (Case::Text(_), Case::Text(_)) => a.bytes()?.cmp(&b.bytes()?),
        (Case::Unknown, _) | (_, Case::Unknown) => return None,
        _ if a.is_nil() && b.is_nil() => Ordering::Equal,
        _ if a.is_nil() || b.is_nil() => Ordering::Less,
        _ => return None,
    };
    Some(match operator {
        Binary::Equal => order.is_eq(),
        Binary::Unequal => order.is_ne(),
        Binary::Less => order.is_lt(),
        Binary::LessOrEqual => order.is_le(),
        Binary::Greater => order.is_gt(),
        _ => order.is_ge(),
    })
}
