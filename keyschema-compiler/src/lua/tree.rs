//! A script with its names resolved and its control flow dropped.

use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FunctionId(pub usize);

/// One declaration of a local.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variable {
    pub owner: FunctionId,
    pub number: usize,
}

/// The script itself is function 0.
pub(super) type Program = Vec<Function>;

#[derive(Default)]
pub(super) struct Function {
    pub params: Vec<Variable>,
    /// The statements of all its blocks.
    pub body: Vec<Statement>,
}

pub(super) enum Statement {
    /// Without targets: expressions that are only evaluated.
    Assign(Vec<Target>, Vec<Expr>),
    /// A generic `for`, and where it stands.
    Iterate(Vec<Variable>, Vec<Expr>, Span),
    Return(Vec<Expr>),
}

pub(super) enum Target {
    Local(Variable),
    Global(Span),
    Field {
        table: Expr,
        key: Expr,
    },
    /// `t[#t + 1]`.
    Append(Expr),
}

pub(super) struct Expr {
    pub kind: Kind,
    pub span: Span,
}

pub(super) enum Kind {
    /// `nil` or `false`.
    Falsy,
    True,
    /// With its value, if that is a small integer.
    Number(Option<i64>),
    /// With its bytes, unless they depend on the file's line ends.
    Text(Option<Vec<u8>>),
    Varargs,
    Local(Variable),
    Global(String),
    Function(FunctionId),
    Table {
        list: Vec<Expr>,
        fields: Vec<(Expr, Expr)>,
    },
    /// Parentheses, which cut a list of values down to the first.
    First(Box<Expr>),
    Unary(Unary, Box<Expr>),
    /// Applied from the left. Flat, since a row of operators can be as long as the script.
    Binary(Box<Expr>, Vec<(Binary, Expr)>),
    /// Each suffix with the span of the expression up to its end.
    Suffixed(Box<Expr>, Vec<(Suffix, Span)>),
}

pub(super) enum Suffix {
    Index(Expr),
    Call(Vec<Expr>),
    Method(Expr, Vec<Expr>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unary {
    Not,
    Length,
    Negate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binary {
    And,
    Or,
    Concat,
    Add,
    Subtract,
    OtherArithmetic,
    Compare,
}
