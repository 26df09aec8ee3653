//! From `full_moon`'s syntax tree to `tree`.

use std::collections::HashMap;

use full_moon::{
    LuaVersion, ast,
    tokenizer::{StringLiteralQuoteType, Symbol, Token, TokenReference, TokenType},
};

use super::{
    Refusal,
    tree::{Binary, Expr, Function, FunctionId, Kind, Program, Statement, Suffix, Target, Unary, Variable},
};
use crate::source::Span;

pub(super) fn parse(code: &str) -> Result<Program, Refusal> {
    let ast = full_moon::parse_fallible(code, LuaVersion::lua51()).into_result().map_err(syntax_error)?;
    let mut resolver = Resolver {
        program: vec![Function::default()],
        current: FunctionId(0),
        scopes: HashMap::new(),
        declared: Vec::new(),
        variables: 0,
    };
    resolver.block(ast.nodes());
    Ok(resolver.program)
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

/// What later versions of Lua add is off, so this stands for nothing today. It is never "proven".
fn not_understood(span: Span) -> Expr {
    Expr { kind: Kind::Global("this syntax".into()), span }
}

struct Resolver {
    program: Program,
    current: FunctionId,
    /// For each name its declarations in scope, the innermost last.
    scopes: HashMap<String, Vec<Option<Variable>>>,
    declared: Vec<String>,
    variables: usize,
}

impl Resolver {
    fn emit(&mut self, statement: Statement) {
        self.program[self.current.0].body.push(statement);
    }

    fn evaluate(&mut self, expression: &ast::Expression) {
        let expr = self.expr(expression);
        self.emit(Statement::Assign(Vec::new(), vec![expr]));
    }

    fn bind(&mut self, name: String, variable: Option<Variable>) {
        self.scopes.entry(name.clone()).or_default().push(variable);
        self.declared.push(name);
    }

    fn declare(&mut self, name: impl ToString) -> Variable {
        self.variables += 1;
        let variable = Variable { owner: self.current, number: self.variables };
        self.bind(name.to_string(), Some(variable));
        variable
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let before = self.declared.len();
        inside(self);
        for name in self.declared.split_off(before) {
            self.scopes.get_mut(&name).and_then(Vec::pop);
        }
    }

    fn block(&mut self, block: &ast::Block) {
        self.scoped(|this| this.statements(block));
    }

    fn statements(&mut self, block: &ast::Block) {
        block.stmts().for_each(|statement| self.statement(statement));
        if let Some(ast::LastStmt::Return(last)) = block.last_stmt() {
            let values = self.exprs(last.returns());
            self.emit(Statement::Return(values));
        }
    }

    fn statement(&mut self, statement: &ast::Stmt) {
        match statement {
            ast::Stmt::Assignment(assignment) => {
                let values = self.exprs(assignment.expressions());
                let targets =
                    assignment.variables().iter().map(|variable| target(self.variable(variable))).collect();
                self.emit(Statement::Assign(targets, values));
            }
            ast::Stmt::LocalAssignment(assignment) => {
                let values = self.exprs(assignment.expressions());
                let targets =
                    assignment.names().iter().map(|name| Target::Local(self.declare(name.token()))).collect();
                self.emit(Statement::Assign(targets, values));
            }
            ast::Stmt::LocalFunction(function) => {
                let variable = self.declare(function.name().token());
                let value = self.function(function.function_token(), function.body(), false);
                self.emit(Statement::Assign(vec![Target::Local(variable)], vec![value]));
            }
            ast::Stmt::FunctionDeclaration(function) => {
                let mut names = function.name().names().iter().chain(function.name().method_name());
                let Some(first) = names.next().map(|name| self.name(name)) else { return };
                let path = names
                    .map(|name| (Suffix::Index(field_name(name)), between(first.span, token_span(name))))
                    .collect();
                let value = self.function(
                    function.function_token(),
                    function.body(),
                    function.name().method_name().is_some(),
                );
                self.emit(Statement::Assign(vec![target(suffixed(first, path))], vec![value]));
            }
            ast::Stmt::FunctionCall(call) => {
                let call = self.suffixed(call.prefix(), call.suffixes());
                self.emit(Statement::Assign(Vec::new(), vec![call]));
            }
            ast::Stmt::Do(inner) => self.block(inner.block()),
            ast::Stmt::If(branches) => {
                let later = branches
                    .else_if()
                    .into_iter()
                    .flatten()
                    .map(|branch| (branch.condition(), branch.block()));
                for (condition, block) in [(branches.condition(), branches.block())].into_iter().chain(later)
                {
                    self.evaluate(condition);
                    self.block(block);
                }
                branches.else_block().into_iter().for_each(|block| self.block(block));
            }
            ast::Stmt::While(repeated) => {
                self.evaluate(repeated.condition());
                self.block(repeated.block());
            }
            ast::Stmt::Repeat(repeated) => self.scoped(|this| {
                // The condition sees the block's locals.
                this.statements(repeated.block());
                this.evaluate(repeated.until());
            }),
            ast::Stmt::NumericFor(each) => self.scoped(|this| {
                [each.start(), each.end()]
                    .into_iter()
                    .chain(each.step())
                    .for_each(|bound| this.evaluate(bound));
                let any_number = Expr { kind: Kind::Number(None), span: token_span(each.index_variable()) };
                let index = this.declare(each.index_variable().token());
                this.emit(Statement::Assign(vec![Target::Local(index)], vec![any_number]));
                this.block(each.block());
            }),
            ast::Stmt::GenericFor(each) => self.scoped(|this| {
                let iterator = this.exprs(each.expressions());
                let variables = each.names().iter().map(|name| this.declare(name.token())).collect();
                this.emit(Statement::Iterate(variables, iterator, token_span(each.in_token())));
                this.block(each.block());
            }),
            _ => self.emit(Statement::Assign(Vec::new(), vec![not_understood(Span::default())])),
        }
    }

    fn function(&mut self, keyword: &TokenReference, body: &ast::FunctionBody, is_method: bool) -> Expr {
        let id = FunctionId(self.program.len());
        self.program.push(Function::default());
        let outer = std::mem::replace(&mut self.current, id);
        self.scoped(|this| {
            let mut params: Vec<_> = is_method.then(|| this.declare("self")).into_iter().collect();
            for parameter in body.parameters() {
                match parameter {
                    ast::Parameter::Name(name) => params.push(this.declare(name.token())),
                    // Lua 5.1 declares a table `arg` here. It is not modelled, but it shadows.
                    _ => this.bind("arg".into(), None),
                }
            }
            this.program[id.0].params = params;
            this.statements(body.block());
            if body.block().last_stmt().is_none() {
                this.emit(Statement::Return(Vec::new()));
            }
        });
        self.current = outer;
        Expr { kind: Kind::Function(id), span: between(token_span(keyword), token_span(body.end_token())) }
    }

    fn exprs<'a>(&mut self, expressions: impl IntoIterator<Item = &'a ast::Expression>) -> Vec<Expr> {
        expressions.into_iter().map(|expression| self.expr(expression)).collect()
    }

    fn expr(&mut self, expression: &ast::Expression) -> Expr {
        match expression {
            ast::Expression::BinaryOperator { .. } => {
                let (mut first, mut later) = (expression, Vec::new());
                while let ast::Expression::BinaryOperator { lhs, binop, rhs } = first {
                    later.push((binary(binop), self.expr(rhs)));
                    first = lhs;
                }
                let first = self.expr(first);
                let span = between(first.span, later[0].1.span);
                later.reverse();
                Expr { kind: Kind::Binary(Box::new(first), later), span }
            }
            ast::Expression::UnaryOperator { unop, expression } => {
                let operand = self.expr(expression);
                let operator = match unop {
                    ast::UnOp::Not(_) => Unary::Not,
                    ast::UnOp::Hash(_) => Unary::Length,
                    _ => Unary::Negate,
                };
                Expr {
                    span: between(token_span(unop.token()), operand.span),
                    kind: Kind::Unary(operator, Box::new(operand)),
                }
            }
            ast::Expression::Parentheses { contained, expression } => {
                Expr { kind: Kind::First(Box::new(self.expr(expression))), span: enclosed(contained) }
            }
            ast::Expression::Function(function) => {
                self.function(function.function_token(), function.body(), false)
            }
            ast::Expression::FunctionCall(call) => self.suffixed(call.prefix(), call.suffixes()),
            ast::Expression::TableConstructor(table) => self.table(table),
            ast::Expression::Var(variable) => self.variable(variable),
            ast::Expression::Number(token)
            | ast::Expression::String(token)
            | ast::Expression::Symbol(token) => literal(token),
            _ => not_understood(Span::default()),
        }
    }

    fn name(&self, token: &TokenReference) -> Expr {
        let name = token.token().to_string();
        let local = self.scopes.get(&name).and_then(|declarations| *declarations.last()?);
        Expr { kind: local.map_or(Kind::Global(name), Kind::Local), span: token_span(token) }
    }

    fn variable(&mut self, variable: &ast::Var) -> Expr {
        match variable {
            ast::Var::Name(name) => self.name(name),
            ast::Var::Expression(path) => self.suffixed(path.prefix(), path.suffixes()),
            _ => not_understood(Span::default()),
        }
    }

    fn suffixed<'a>(
        &mut self,
        prefix: &ast::Prefix,
        suffixes: impl Iterator<Item = &'a ast::Suffix>,
    ) -> Expr {
        let first = match prefix {
            ast::Prefix::Name(name) => self.name(name),
            ast::Prefix::Expression(expression) => self.expr(expression),
            _ => not_understood(Span::default()),
        };
        let suffixes = suffixes.map(|suffix| {
            let (suffix, last) = match suffix {
                ast::Suffix::Index(ast::Index::Dot { name, .. }) => {
                    (Suffix::Index(field_name(name)), token_span(name))
                }
                ast::Suffix::Index(ast::Index::Brackets { brackets, expression }) => {
                    (Suffix::Index(self.expr(expression)), enclosed(brackets))
                }
                ast::Suffix::Call(ast::Call::AnonymousCall(arguments)) => {
                    let (arguments, span) = self.arguments(arguments);
                    (Suffix::Call(arguments), span)
                }
                ast::Suffix::Call(ast::Call::MethodCall(call)) => {
                    let (arguments, span) = self.arguments(call.args());
                    (Suffix::Method(field_name(call.name()), arguments), span)
                }
                _ => (Suffix::Index(not_understood(first.span)), first.span),
            };
            (suffix, between(first.span, last))
        });
        let suffixes = suffixes.collect();
        suffixed(first, suffixes)
    }

    fn arguments(&mut self, arguments: &ast::FunctionArgs) -> (Vec<Expr>, Span) {
        let only = match arguments {
            ast::FunctionArgs::Parentheses { parentheses, arguments } => {
                return (self.exprs(arguments), enclosed(parentheses));
            }
            ast::FunctionArgs::String(text) => literal(text),
            ast::FunctionArgs::TableConstructor(table) => self.table(table),
            _ => not_understood(Span::default()),
        };
        let span = only.span;
        (vec![only], span)
    }

    fn table(&mut self, table: &ast::TableConstructor) -> Expr {
        let (mut list, mut fields) = (Vec::new(), Vec::new());
        for (index, field) in table.fields().iter().enumerate() {
            match field {
                ast::Field::NoKey(value) if index + 1 == table.fields().len() => list.push(self.expr(value)),
                // Only the very last field gives all of its values.
                ast::Field::NoKey(value) => {
                    let value = self.expr(value);
                    list.push(Expr { span: value.span, kind: Kind::First(Box::new(value)) });
                }
                ast::Field::NameKey { key, value, .. } => fields.push((field_name(key), self.expr(value))),
                ast::Field::ExpressionKey { key, value, .. } => {
                    fields.push((self.expr(key), self.expr(value)))
                }
                _ => list.push(not_understood(enclosed(table.braces()))),
            }
        }
        Expr { kind: Kind::Table { list, fields }, span: enclosed(table.braces()) }
    }
}

fn suffixed(first: Expr, suffixes: Vec<(Suffix, Span)>) -> Expr {
    match suffixes.last() {
        Some(&(_, span)) => Expr { kind: Kind::Suffixed(Box::new(first), suffixes), span },
        None => first,
    }
}

fn target(written: Expr) -> Target {
    let (first, mut suffixes) = match written.kind {
        Kind::Local(variable) => return Target::Local(variable),
        Kind::Suffixed(first, suffixes) => (first, suffixes),
        _ => return Target::Global(written.span),
    };
    let Some((Suffix::Index(key), _)) = suffixes.pop() else { return Target::Global(written.span) };
    let table = suffixed(*first, suffixes);
    if let (Kind::Local(variable), Kind::Binary(length, addend)) = (&table.kind, &key.kind)
        && let [(Binary::Add, Expr { kind: Kind::Number(Some(1)), .. })] = addend[..]
        && let Kind::Unary(Unary::Length, measured) = &length.kind
        && matches!(measured.kind, Kind::Local(same) if same == *variable)
    {
        return Target::Append(table);
    }
    Target::Field { table, key }
}

fn field_name(name: &TokenReference) -> Expr {
    Expr { kind: Kind::Text(Some(name.token().to_string().into())), span: token_span(name) }
}

fn binary(operator: &ast::BinOp) -> Binary {
    use ast::BinOp;
    match operator {
        BinOp::And(_) => Binary::And,
        BinOp::Or(_) => Binary::Or,
        BinOp::TwoDots(_) => Binary::Concat,
        BinOp::Plus(_) => Binary::Add,
        BinOp::Minus(_) => Binary::Subtract,
        BinOp::Star(_) | BinOp::Slash(_) | BinOp::Percent(_) | BinOp::Caret(_) => Binary::OtherArithmetic,
        _ => Binary::Compare,
    }
}

fn literal(token: &TokenReference) -> Expr {
    let kind = match token.token_type() {
        TokenType::Number { text } => Kind::Number(text.parse::<i32>().ok().map(i64::from)),
        TokenType::StringLiteral { literal, .. } if literal.contains('\r') => Kind::Text(None),
        TokenType::StringLiteral { literal, quote_type: StringLiteralQuoteType::Brackets, .. } => {
            Kind::Text(Some(literal.strip_prefix('\n').unwrap_or(literal).into()))
        }
        TokenType::StringLiteral { literal, .. } => Kind::Text(unescape(literal.as_bytes())),
        TokenType::Symbol { symbol: Symbol::Nil | Symbol::False } => Kind::Falsy,
        TokenType::Symbol { symbol: Symbol::True } => Kind::True,
        TokenType::Symbol { symbol: Symbol::Ellipsis } => Kind::Varargs,
        _ => return not_understood(token_span(token)),
    };
    Expr { kind, span: token_span(token) }
}

/// The escapes of Lua 5.1, where `\x` is just `x`.
fn unescape(mut written: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let [first, rest @ ..] = written {
        written = rest;
        if *first != b'\\' {
            bytes.push(*first);
            continue;
        }
        let digits = rest.iter().take(3).take_while(|byte| byte.is_ascii_digit()).count();
        let (escape, later) = rest.split_at_checked(digits.max(1))?;
        bytes.push(match b"abtnvfr".iter().position(|letter| *letter == escape[0]) {
            Some(index) => 7 + index as u8,
            None if digits > 0 => str::from_utf8(escape).ok()?.parse().ok()?,
            None => escape[0],
        });
        written = later;
    }
    Some(bytes)
}
