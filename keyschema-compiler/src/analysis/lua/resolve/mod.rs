//! Turns `full_moon`'s syntax tree into `tree`, in which each name is resolved to its variable.

mod expressions;
mod scopes;
mod statements;

use std::collections::HashMap;

use full_moon::{
    LuaVersion, ast,
    tokenizer::{Token, TokenReference},
};

use super::{
    Refusal,
    loading::{OpenFunction, Rejected},
    tree::{Expr, Function, FunctionId, Kind, Program, Variable},
};
use crate::diagnostic::Span;

pub(super) fn parse(code: &str) -> Result<Program, Refusal> {
    let ast = full_moon::parse_fallible(code, LuaVersion::lua51()).into_result().map_err(syntax_error)?;
    let mut resolver = Resolver {
        program: vec![Function::default()],
        code,
        current: OpenFunction::new(FunctionId(0), true),
        enclosing: Vec::new(),
        item_start: None,
        refusal: None,
        scopes: HashMap::new(),
        declared: Vec::new(),
        variable_count: 0,
    };
    resolver.block(ast.nodes());
    resolver.refusal.map_or(Ok(resolver.program), Err)
}

/// The first error only: the later ones mostly follow from it.
pub(super) fn syntax_error(errors: impl IntoIterator<Item = full_moon::Error>) -> Refusal {
    let first = errors.into_iter().min_by_key(|error| error.range().0.bytes());
    let span =
        first.as_ref().map(|error| error.range().0.bytes()..error.range().1.bytes()).unwrap_or_default();
    let cause = first.as_ref().map(full_moon::Error::error_message).unwrap_or_default();
    Refusal { span: span.into(), message: format!("invalid Lua 5.1: {cause}"), help: None }
}

pub(super) fn token_span(token: &Token) -> Span {
    (token.start_position().bytes()..token.end_position().bytes()).into()
}

fn between(first: Span, last: Span) -> Span {
    (first.start..last.end).into()
}

fn enclosed(brackets: &ast::span::ContainedSpan) -> Span {
    between(token_span(brackets.tokens().0), token_span(brackets.tokens().1))
}

/// Stands in for syntax of later Lua versions, which the parser is set to refuse. It is an unknown global, so
/// a script that contained it would never be proven.
fn not_understood(span: Span) -> Expr {
    Expr { kind: Kind::Global("this syntax".into()), span }
}

struct Resolver<'a> {
    code: &'a str,
    program: Program,
    current: OpenFunction,
    enclosing: Vec<OpenFunction>,
    /// Where the latest item of a table constructor starts.
    item_start: Option<usize>,
    /// The first thing that the server would not compile.
    refusal: Option<Refusal>,
    /// For each name, its declarations in scope, the innermost last. `None` is a local that is not modelled.
    scopes: HashMap<String, Vec<Option<Variable>>>,
    /// The names in scope, in order of declaration, so that leaving a scope can remove its own.
    declared: Vec<String>,
    variable_count: usize,
}

impl Resolver<'_> {
    /// Records `rejected`, unless an earlier error is already recorded.
    fn reject(&mut self, rejected: Option<Rejected>, span: Span) {
        if self.refusal.is_none() {
            self.refusal = rejected.map(|rejected| rejected.at(span));
        }
    }
}

fn field_name(name: &TokenReference) -> Expr {
    Expr { kind: Kind::Text(Some(name.token().to_string().into())), span: token_span(name) }
}
