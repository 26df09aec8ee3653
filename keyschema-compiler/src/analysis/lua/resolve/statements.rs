//! Reduces Lua's statements to assignments, branches and one kind of loop.

use full_moon::{ast, tokenizer::TokenReference};

use super::{Resolver, between, field_name, not_understood, token_span};
use crate::{
    analysis::lua::{
        loading::{OpenFunction, Rejected},
        tree::{Block, Expr, Function, FunctionId, Kind, Statement, Suffix, Target},
    },
    diagnostic::Span,
};

/// A `for` keeps its state in hidden locals.
const HIDDEN_LOOP_LOCALS: usize = 3;

impl Resolver<'_> {
    fn emit(&mut self, statement: Statement) {
        self.program[self.current.id.0].body.push(statement);
    }

    /// Runs `inside` in a new scope, and returns the statements that it emits as a block of their own.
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

    fn evaluate(&mut self, expression: &ast::Expression) {
        let expr = self.expr(expression);
        self.emit(Statement::Assign(Vec::new(), vec![expr]));
    }

    pub(super) fn block(&mut self, block: &ast::Block) {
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
                let else_ifs = branches
                    .else_if()
                    .into_iter()
                    .flatten()
                    .map(|branch| (branch.condition(), branch.block()));
                let mut branch =
                    |(condition, block)| (self.expr(condition), self.nested(|this| this.statements(block)));
                let arms = [(branches.condition(), branches.block())]
                    .into_iter()
                    .chain(else_ifs)
                    .map(&mut branch)
                    .collect();
                let otherwise = self.nested(|this| {
                    if let Some(block) = branches.else_block() {
                        this.statements(block);
                    }
                });
                self.emit(Statement::If(arms, otherwise));
            }
            ast::Stmt::While(loop_statement) => self.emit_loop(|this| {
                let (condition, body) = (
                    this.expr(loop_statement.condition()),
                    this.nested(|this| this.statements(loop_statement.block())),
                );
                this.emit(Statement::If(vec![(condition, body)], Block::new()));
            }),
            ast::Stmt::Repeat(loop_statement) => self.emit_loop(|this| {
                // The condition sees the block's locals.
                this.statements(loop_statement.block());
                this.evaluate(loop_statement.until());
            }),
            ast::Stmt::NumericFor(for_loop) => {
                for bound in [for_loop.start(), for_loop.end()].into_iter().chain(for_loop.step()) {
                    self.evaluate(bound);
                }
                self.emit_loop(|this| {
                    let any_number =
                        Expr { kind: Kind::Number(None), span: token_span(for_loop.index_variable()) };
                    this.add_locals(HIDDEN_LOOP_LOCALS, for_loop.index_variable());
                    let index = this.declare(for_loop.index_variable().token());
                    this.emit(Statement::Assign(vec![Target::Local(index)], vec![any_number]));
                    this.statements(for_loop.block());
                });
            }
            ast::Stmt::GenericFor(for_loop) => self.scoped(|this| {
                let iterator = this.exprs(for_loop.expressions());
                this.add_locals(HIDDEN_LOOP_LOCALS, for_loop.in_token());
                let variables: Vec<_> =
                    for_loop.names().iter().map(|name| this.declare(name.token())).collect();
                // Lua keeps the loop's state apart from the locals, which the body may change.
                let hidden: Vec<_> = variables.iter().map(|_| this.new_variable()).collect();
                let span = token_span(for_loop.in_token());
                let values =
                    hidden.iter().map(|&variable| Expr { kind: Kind::Local(variable), span }).collect();
                this.emit(Statement::Iterate(hidden, iterator, span));
                this.emit_loop(|this| {
                    this.emit(Statement::Assign(variables.into_iter().map(Target::Local).collect(), values));
                    this.statements(for_loop.block());
                });
            }),
            _ => self.emit(Statement::Assign(Vec::new(), vec![not_understood(Span::default())])),
        }
    }

    pub(super) fn function(
        &mut self,
        keyword: &TokenReference,
        body: &ast::FunctionBody,
        is_method: bool,
    ) -> Expr {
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
}
