//! From `full_moon`'s syntax tree to `tree`.

use std::collections::HashMap;

use full_moon::{
    LuaVersion, ast,
    node::Node,
    tokenizer::{Token, TokenReference},
};

use super::{
    Refusal, literals,
    loading::{OpenFunction, Rejected},
    tree::{
        Binary, Block, Expr, Function, FunctionId, Kind, Program, Statement, Suffix, Target, Unary, Variable,
    },
};
use crate::diagnostic::Span;

/// A `for` keeps its state in hidden locals.
const LOCALS_OF_A_LOOP: usize = 3;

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
        variables: 0,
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

/// What later versions of Lua add is off, so this stands for nothing today. It is never "proven".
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
    /// For each name its declarations in scope, the innermost last.
    scopes: HashMap<String, Vec<Option<Variable>>>,
    declared: Vec<String>,
    variables: usize,
}

impl Resolver<'_> {
    fn reject(&mut self, rejected: Option<Rejected>, span: Span) {
        self.refusal = self.refusal.take().or_else(|| rejected.map(|rejected| rejected.at(span)));
    }

    fn add_locals(&mut self, count: usize, token: &Token) {
        let rejected = self.current.add_locals(count);
        self.reject(rejected, token_span(token));
    }

    fn emit(&mut self, statement: Statement) {
        self.program[self.current.id.0].body.push(statement);
    }

    /// What `inside` emits, kept apart.
    fn nested(&mut self, inside: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.program[self.current.id.0].body);
        self.scoped(inside);
        std::mem::replace(&mut self.program[self.current.id.0].body, outer)
    }

    fn emit_loop(&mut self, inside: impl FnOnce(&mut Self)) {
        let body = self.nested(|this| {
            this.current.is_in_loop = true;
            inside(this);
        });
        self.emit(Statement::Loop(body));
    }

    fn target(&mut self, written: Expr) -> Target {
        if let Kind::Local(variable) = written.kind {
            let owner = &mut self.program[variable.owner.0];
            if variable.owner == self.current.id { &mut owner.reassigned } else { &mut owner.shared }
                .insert(variable);
        }
        Target::of(written)
    }

    fn evaluate(&mut self, expression: &ast::Expression) {
        let expr = self.expr(expression);
        self.emit(Statement::Assign(Vec::new(), vec![expr]));
    }

    fn bind(&mut self, name: String, variable: Option<Variable>) {
        self.scopes.entry(name.clone()).or_default().push(variable);
        self.declared.push(name);
    }

    fn declare(&mut self, name: &Token) -> Variable {
        self.declare_as(name, name)
    }

    fn new_variable(&mut self) -> Variable {
        self.variables += 1;
        Variable { owner: self.current.id, number: self.variables }
    }

    fn declare_as(&mut self, name: impl ToString, token: &Token) -> Variable {
        self.add_locals(1, token);
        let variable = self.new_variable();
        self.bind(name.to_string(), Some(variable));
        variable
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let (before, locals, is_in_loop) =
            (self.declared.len(), self.current.locals, self.current.is_in_loop);
        inside(self);
        (self.current.locals, self.current.is_in_loop) = (locals, is_in_loop);
        for name in self.declared.split_off(before) {
            self.scopes.get_mut(&name).and_then(Vec::pop);
        }
    }

    fn block(&mut self, block: &ast::Block) {
        self.scoped(|this| this.statements(block));
    }

    fn statements(&mut self, block: &ast::Block) {
        block.stmts().for_each(|statement| self.statement(statement));
        match block.last_stmt() {
            Some(ast::LastStmt::Return(last)) => {
                let values = self.exprs(last.returns());
                self.emit(Statement::Return(values));
            }
            Some(ast::LastStmt::Break(token)) => {
                self.reject((!self.current.is_in_loop).then_some(Rejected::BreakOutside), token_span(token));
                self.emit(Statement::Break);
            }
            _ => {}
        }
    }

    fn statement(&mut self, statement: &ast::Stmt) {
        match statement {
            ast::Stmt::Assignment(assignment) => {
                let values = self.exprs(assignment.expressions());
                let written: Vec<_> =
                    assignment.variables().iter().map(|variable| self.variable(variable)).collect();
                let targets = written.into_iter().map(|written| self.target(written)).collect();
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
                let target = self.target(Expr::suffixed(first, path));
                self.emit(Statement::Assign(vec![target], vec![value]));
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
                let mut branch =
                    |(condition, block)| (self.expr(condition), self.nested(|this| this.statements(block)));
                let tested = [(branches.condition(), branches.block())]
                    .into_iter()
                    .chain(later)
                    .map(&mut branch)
                    .collect();
                let otherwise = self.nested(|this| {
                    branches.else_block().into_iter().for_each(|block| this.statements(block))
                });
                self.emit(Statement::If(tested, otherwise));
            }
            ast::Stmt::While(repeated) => self.emit_loop(|this| {
                let (condition, body) =
                    (this.expr(repeated.condition()), this.nested(|this| this.statements(repeated.block())));
                this.emit(Statement::If(vec![(condition, body)], Block::new()));
            }),
            ast::Stmt::Repeat(repeated) => self.emit_loop(|this| {
                // The condition sees the block's locals.
                this.statements(repeated.block());
                this.evaluate(repeated.until());
            }),
            ast::Stmt::NumericFor(each) => {
                [each.start(), each.end()]
                    .into_iter()
                    .chain(each.step())
                    .for_each(|bound| self.evaluate(bound));
                self.emit_loop(|this| {
                    let any_number =
                        Expr { kind: Kind::Number(None), span: token_span(each.index_variable()) };
                    this.add_locals(LOCALS_OF_A_LOOP, each.index_variable());
                    let index = this.declare(each.index_variable().token());
                    this.emit(Statement::Assign(vec![Target::Local(index)], vec![any_number]));
                    this.statements(each.block());
                });
            }
            ast::Stmt::GenericFor(each) => self.scoped(|this| {
                let iterator = this.exprs(each.expressions());
                this.add_locals(LOCALS_OF_A_LOOP, each.in_token());
                let variables: Vec<_> = each.names().iter().map(|name| this.declare(name.token())).collect();
                // Lua keeps the loop's state apart from the locals, which the body may change.
                let hidden: Vec<_> = variables.iter().map(|_| this.new_variable()).collect();
                let span = token_span(each.in_token());
                let values =
                    hidden.iter().map(|&variable| Expr { kind: Kind::Local(variable), span }).collect();
                this.emit(Statement::Iterate(hidden, iterator, span));
                this.emit_loop(|this| {
                    this.emit(Statement::Assign(variables.into_iter().map(Target::Local).collect(), values));
                    this.statements(each.block());
                });
            }),
            _ => self.emit(Statement::Assign(Vec::new(), vec![not_understood(Span::default())])),
        }
    }

    fn function(&mut self, keyword: &TokenReference, body: &ast::FunctionBody, is_method: bool) -> Expr {
        let id = FunctionId(self.program.len());
        self.program.push(Function::default());
        self.enclosing.push(std::mem::replace(&mut self.current, OpenFunction::new(id, false)));
        self.scoped(|this| {
            let mut params: Vec<_> =
                is_method.then(|| this.declare_as("self", keyword)).into_iter().collect();
            for parameter in body.parameters() {
                match parameter {
                    ast::Parameter::Name(name) => params.push(this.declare(name.token())),
                    // Lua 5.1 declares a table `arg` here. It is not modelled, but it shadows.
                    _ => {
                        this.current.has_varargs = true;
                        this.add_locals(1, keyword);
                        this.bind("arg".into(), None);
                    }
                }
            }
            this.program[id.0].params = params;
            this.statements(body.block());
            if body.block().last_stmt().is_none() {
                this.emit(Statement::Return(Vec::new()));
            }
        });
        if let Some(outer) = self.enclosing.pop() {
            self.program[id.0].upvalues = std::mem::replace(&mut self.current, outer).upvalues;
        }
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
            | ast::Expression::Symbol(token) => self.literal(token),
            _ => not_understood(Span::default()),
        }
    }

    fn literal(&mut self, token: &TokenReference) -> Expr {
        let span = token_span(token);
        let kind = literals::literal(token.token_type(), self.code.as_bytes().get(span.end).copied());
        let is_stray = matches!(kind, Ok(Some(Kind::Varargs))) && !self.current.has_varargs;
        self.reject(kind.as_ref().err().copied().or(is_stray.then_some(Rejected::VarargsOutside)), span);
        kind.ok().flatten().map_or_else(|| not_understood(span), |kind| Expr { kind, span })
    }

    fn name(&mut self, token: &TokenReference) -> Expr {
        let name = token.token().to_string();
        let local = self.scopes.get(&name).and_then(|declarations| *declarations.last()?);
        if let Some(variable) = local {
            // Each function between the use and the declaration passes the variable on.
            let inner_first = [&mut self.current].into_iter().chain(self.enclosing.iter_mut().rev());
            let rejected = inner_first
                .take_while(|open| open.id != variable.owner)
                .find_map(|open| open.add_upvalue(variable));
            self.reject(rejected, token_span(token));
        }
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
        // In a constructor Lua looks past a leading name, and so misses a line break after it.
        let is_item = self.item_start == Some(first.span.start) && matches!(prefix, ast::Prefix::Name(_));
        let mut end = Some(first.span.end).filter(|_| !is_item);
        let suffixes = suffixes.map(|suffix| {
            let (suffix, last) = match suffix {
                ast::Suffix::Index(ast::Index::Dot { name, .. }) => {
                    (Suffix::Index(field_name(name)), token_span(name))
                }
                ast::Suffix::Index(ast::Index::Brackets { brackets, expression }) => {
                    (Suffix::Index(self.expr(expression)), enclosed(brackets))
                }
                ast::Suffix::Call(ast::Call::AnonymousCall(arguments)) => {
                    let (arguments, span) = self.arguments(arguments, end);
                    (Suffix::Call(arguments), span)
                }
                ast::Suffix::Call(ast::Call::MethodCall(call)) => {
                    let (arguments, span) = self.arguments(call.args(), Some(token_span(call.name()).end));
                    (Suffix::Method(field_name(call.name()), arguments), span)
                }
                _ => (Suffix::Index(not_understood(first.span)), first.span),
            };
            end = Some(last.end);
            (suffix, between(first.span, last))
        });
        let suffixes = suffixes.collect();
        Expr::suffixed(first, suffixes)
    }

    /// `callee_end` is where the expression ends that they are given to.
    fn arguments(&mut self, arguments: &ast::FunctionArgs, callee_end: Option<usize>) -> (Vec<Expr>, Span) {
        let only = match arguments {
            ast::FunctionArgs::Parentheses { parentheses, arguments } => {
                let (open, count) = (token_span(parentheses.tokens().0), arguments.len());
                let is_on_next_line = callee_end
                    .and_then(|end| self.code.get(end..open.start))
                    .is_some_and(|gap| gap.contains('\n'));
                self.reject(
                    is_on_next_line.then_some(Rejected::CallOnNextLine).or(self.current.call_with(count)),
                    open,
                );
                return (self.exprs(arguments), enclosed(parentheses));
            }
            ast::FunctionArgs::String(text) => self.literal(text),
            ast::FunctionArgs::TableConstructor(table) => self.table(table),
            _ => not_understood(Span::default()),
        };
        let span = only.span;
        (vec![only], span)
    }

    fn table(&mut self, table: &ast::TableConstructor) -> Expr {
        let (mut list, mut fields) = (Vec::new(), Vec::new());
        for (index, field) in table.fields().iter().enumerate() {
            self.item_start = field.start_position().map(|start| start.bytes());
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
        BinOp::TwoEqual(_) => Binary::Equal,
        BinOp::TildeEqual(_) => Binary::Unequal,
        BinOp::LessThan(_) => Binary::Less,
        BinOp::LessThanEqual(_) => Binary::LessOrEqual,
        BinOp::GreaterThan(_) => Binary::Greater,
        BinOp::GreaterThanEqual(_) => Binary::GreaterOrEqual,
        _ => Binary::OtherArithmetic,
    }
}
