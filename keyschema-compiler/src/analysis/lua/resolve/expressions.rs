//! Converts expressions, and notes those that the server's Lua would not compile.

use full_moon::{ast, node::Node, tokenizer::TokenReference};

use super::{Resolver, between, enclosed, field_name, not_understood, token_span};
use crate::{
    analysis::lua::{
        literals,
        loading::Rejected,
        tree::{Binary, Expr, Kind, Suffix, Unary},
    },
    diagnostic::Span,
};

impl Resolver<'_> {
    pub(super) fn exprs<'a>(
        &mut self,
        expressions: impl IntoIterator<Item = &'a ast::Expression>,
    ) -> Vec<Expr> {
        expressions.into_iter().map(|expression| self.expr(expression)).collect()
    }

    pub(super) fn expr(&mut self, expression: &ast::Expression) -> Expr {
        match expression {
            ast::Expression::BinaryOperator { .. } => {
                let (mut first, mut rest) = (expression, Vec::new());
                while let ast::Expression::BinaryOperator { lhs, binop, rhs } = first {
                    rest.push((binary(binop), self.expr(rhs)));
                    first = lhs;
                }
                let first = self.expr(first);
                let span = between(first.span, rest[0].1.span);
                rest.reverse();
                Expr { kind: Kind::Binary(Box::new(first), rest), span }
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
        match kind {
            Ok(Some(kind)) => {
                if matches!(kind, Kind::Varargs) && !self.current.has_varargs {
                    self.reject(Some(Rejected::VarargsOutside), span);
                }
                Expr { kind, span }
            }
            Ok(None) => not_understood(span),
            Err(rejected) => {
                self.reject(Some(rejected), span);
                not_understood(span)
            }
        }
    }

    pub(super) fn variable(&mut self, variable: &ast::Var) -> Expr {
        match variable {
            ast::Var::Name(name) => self.name(name),
            ast::Var::Expression(path) => self.suffixed(path.prefix(), path.suffixes()),
            _ => not_understood(Span::default()),
        }
    }

    pub(super) fn suffixed<'a>(
        &mut self,
        prefix: &ast::Prefix,
        suffixes: impl Iterator<Item = &'a ast::Suffix>,
    ) -> Expr {
        let first = match prefix {
            ast::Prefix::Name(name) => self.name(name),
            ast::Prefix::Expression(expression) => self.expr(expression),
            _ => not_understood(Span::default()),
        };
        // In a table constructor Lua looks ahead past a leading name, so it allows a line break between that
        // name and a `(`.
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

    /// `callee_end` is the offset at which the called expression ends, if a line break after it is an error.
    fn arguments(&mut self, arguments: &ast::FunctionArgs, callee_end: Option<usize>) -> (Vec<Expr>, Span) {
        let only = match arguments {
            ast::FunctionArgs::Parentheses { parentheses, arguments } => {
                let (open, count) = (token_span(parentheses.tokens().0), arguments.len());
                let is_on_next_line = callee_end
                    .and_then(|end| self.code.get(end..open.start))
                    .is_some_and(|gap| gap.contains('\n'));
                self.reject(
                    is_on_next_line.then_some(Rejected::CallOnNextLine).or(self.current.check_call(count)),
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
