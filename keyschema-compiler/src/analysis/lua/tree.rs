//! A script with its names resolved.

use std::collections::BTreeSet;

use crate::diagnostic::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FunctionId(pub usize);

/// One declaration of a local or, after `versions`, one assignment to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Variable {
    pub owner: FunctionId,
    pub number: usize,
}

/// The script itself is function 0.
pub(super) type Program = Vec<Function>;

#[derive(Default)]
pub(super) struct Function {
    pub params: Vec<Variable>,
    pub body: Block,
    /// The locals of enclosing functions that it uses.
    pub upvalues: BTreeSet<Variable>,
    /// This function's locals that it assigns again after declaring them.
    pub reassigned: BTreeSet<Variable>,
    /// This function's locals that inner functions assign.
    pub shared: BTreeSet<Variable>,
}

pub(super) type Block = Vec<Statement>;

pub(super) enum Statement {
    /// Without targets: expressions that are only evaluated.
    Assign(Vec<Target>, Vec<Expr>),
    /// The head of a generic `for`: its variables, the expressions after `in`, and the span of `in`.
    Iterate(Vec<Variable>, Vec<Expr>, Span),
    Return(Vec<Expr>),
    Break,
    /// Each condition with its block, then the `else` block.
    If(Vec<(Expr, Block)>, Block),
    /// Runs any number of times, and may stop anywhere.
    Loop(Block),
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
    Nil,
    False,
    True,
    /// A number, with its value if that is an integer that fits an `i32`.
    Number(Option<i64>),
    /// A string, with its bytes unless they depend on the file's line ends.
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
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Expr {
    pub fn suffixed(first: Self, suffixes: Vec<(Suffix, Span)>) -> Self {
        match suffixes.last() {
            Some(&(_, span)) => Self { kind: Kind::Suffixed(Box::new(first), suffixes), span },
            None => first,
        }
    }
}

impl Target {
    /// `written`, as the left side of an assignment.
    pub fn of(written: Expr) -> Self {
        let (first, mut suffixes) = match written.kind {
            Kind::Local(variable) => return Self::Local(variable),
            Kind::Suffixed(first, suffixes) => (first, suffixes),
            _ => return Self::Global(written.span),
        };
        let Some((Suffix::Index(key), _)) = suffixes.pop() else { return Self::Global(written.span) };
        let table = Expr::suffixed(*first, suffixes);
        if let (Kind::Local(variable), Kind::Binary(length, addend)) = (&table.kind, &key.kind)
            && let [(Binary::Add, Expr { kind: Kind::Number(Some(1)), .. })] = addend[..]
            && let Kind::Unary(Unary::Length, measured) = &length.kind
            && matches!(measured.kind, Kind::Local(same) if same == *variable)
        {
            return Self::Append(table);
        }
        Self::Field { table, key }
    }
}
