//! What expressions evaluate to.

use super::{
    Problem, builtins,
    interpreter::{Interpreter, Site},
    tables::{ARGV, KEYS, Table, TableId},
    tree::{Binary, Expr, Kind, Suffix, Unary},
    value::{Case, Value, Values},
};
use crate::source::Span;

impl<'a> Interpreter<'a> {
    pub(super) fn list(&mut self, exprs: &'a [Expr]) -> Values {
        let Some((last, earlier)) = exprs.split_last() else { return Values::default() };
        let fixed: Vec<_> = earlier.iter().map(|expr| self.value(expr)).collect();
        let mut values = self.values(last);
        values.fixed.splice(0..0, fixed);
        self.steps += values.fixed.len();
        values
    }

    fn values(&mut self, expr: &'a Expr) -> Values {
        match &expr.kind {
            Kind::Varargs => self.varargs(),
            Kind::Suffixed(first, suffixes) => {
                let first = self.value(first).into();
                suffixes
                    .iter()
                    .fold(first, |values: Values, (suffix, span)| self.suffix(&values.get(0), suffix, *span))
            }
            _ => self.value(expr).into(),
        }
    }

    fn suffix(&mut self, subject: &Value, suffix: &'a Suffix, span: Span) -> Values {
        match suffix {
            Suffix::Index(key) => {
                let keys = self.value(key);
                self.index(subject, &keys, span).into()
            }
            Suffix::Call(arguments) => {
                let values = self.list(arguments);
                self.call(subject, &values, Site { span, arguments })
            }
            Suffix::Method(name, arguments) => {
                let name = self.value(name);
                let (method, values) = (self.index(subject, &name, span), self.list(arguments));
                self.call(&method, &values.after(subject.clone()), Site { span, arguments: &[] })
            }
        }
    }

    fn index(&mut self, subject: &Value, keys: &Value, span: Span) -> Value {
        if let (Some(Case::Table(KEYS)), Some(index)) = (subject.only(), keys.integer())
            && self.tables[KEYS.0].escape.is_none()
            && self.tables[KEYS.0].lacks(index)
        {
            self.report(span, Problem::NoSuchKey(index));
        }
        let mut found = Value::default();
        for (case, key) in subject.cases().flat_map(|case| keys.cases().map(move |key| (case, key))) {
            self.steps += 1;
            found.join(&match (case, key.bytes()) {
                (&Case::Table(id), Some(_)) => self.tables[id.0].read(key),
                (&Case::Table(id), None) => self.whole_table(id).read(key),
                (Case::Library(library), Some(name)) => builtins::member(library, &name),
                (Case::Text(_) | Case::Tagged | Case::OnlyKey, Some(name)) => {
                    builtins::member("string", &name)
                }
                (Case::Library(_) | Case::Text(_) | Case::Tagged | Case::OnlyKey | Case::Unknown, _) => {
                    self.escape(&case.clone().into(), span);
                    Case::Unknown.into()
                }
                _ => Value::default(),
            });
        }
        found
    }

    pub(super) fn value(&mut self, expr: &'a Expr) -> Value {
        if self.is_exhausted() {
            return Value::default();
        }
        let value: Value = match &expr.kind {
            Kind::Falsy => Case::Falsy.into(),
            Kind::True => Case::True.into(),
            Kind::Number(number) => number.map_or(Case::Number, Case::Integer).into(),
            Kind::Text(bytes) => {
                let short = bytes.as_deref().filter(|bytes| bytes.len() <= 2 * crate::limits::PATTERN_BYTES);
                short.map_or_else(Case::any_text, Case::literal).into()
            }
            Kind::Local(variable) => self.variable(*variable, self.current).clone(),
            Kind::Global(name) => self.global(name, expr.span).into(),
            Kind::Function(function) => Case::Closure(*function, self.current).into(),
            Kind::Table { list, fields } => self.table(list, fields, expr.span),
            Kind::First(inner) => self.value(inner),
            Kind::Varargs | Kind::Suffixed(..) => self.values(expr).get(0),
            Kind::Unary(operator, operand) => {
                let operand = self.value(operand);
                operand.cases().flat_map(|case| self.unary(*operator, case)).collect()
            }
            Kind::Binary(first, later) => {
                let first = self.value(first);
                later.iter().fold(first, |left, (operator, right)| {
                    let right = self.value(right);
                    self.binary(*operator, &left, right)
                })
            }
        };
        self.steps += 1 + value.len();
        value
    }

    fn global(&mut self, name: &str, span: Span) -> Case {
        match name {
            "KEYS" => Case::Table(KEYS),
            "ARGV" => Case::Table(ARGV),
            _ => builtins::global(name).unwrap_or_else(|| {
                self.report(span, Problem::ForeignGlobal(name.to_owned()));
                Case::Unknown
            }),
        }
    }

    fn table(&mut self, list: &'a [Expr], fields: &'a [(Expr, Expr)], span: Span) -> Value {
        let id = *self.constructed.entry((self.current, span)).or_insert_with(|| {
            self.tables.push(Table::default());
            TableId(self.tables.len() - 1)
        });
        let (table, items) = (Case::Table(id).into(), self.list(list));
        self.grew |= Values::join(&mut self.tables[id.0].list, &items);
        for (key, value) in fields {
            let (key, value) = (self.value(key), self.value(value));
            self.write(&table, &key, &value, span);
        }
        table
    }

    fn unary(&mut self, operator: Unary, operand: &Case) -> Vec<Case> {
        match (operator, operand) {
            (Unary::Not, _) => vec![Case::Falsy, Case::True],
            (Unary::Length, &Case::Table(id)) => {
                let items = self.whole_table(id).items();
                vec![if items.rest.is_empty() {
                    Case::Integer(items.fixed.len() as i64)
                } else {
                    Case::Number
                }]
            }
            // Not for 0, whose negative prints as `-0`.
            (Unary::Negate, &Case::Integer(number @ 1..)) => vec![Case::Integer(-number)],
            _ => vec![Case::Number],
        }
    }

    fn binary(&mut self, operator: Binary, left: &Value, right: Value) -> Value {
        let arithmetic = |pair: (&Case, &Case)| match pair {
            (Case::Integer(a), Case::Integer(b)) if operator != Binary::OtherArithmetic => {
                let result = if operator == Binary::Add { a + b } else { a - b };
                i32::try_from(result).map_or(Case::Number, |_| Case::Integer(result))
            }
            _ => Case::Number,
        };
        self.steps += left.len() * right.len();
        match operator {
            Binary::And if left.may_be_falsy() => right.or(Case::Falsy),
            Binary::And => right,
            Binary::Or => {
                let truthy: Value = left.cases().filter(|case| **case != Case::Falsy).cloned().collect();
                if left.may_be_falsy() { truthy.or(right) } else { truthy }
            }
            Binary::Concat => {
                let bytes: usize = left
                    .cases()
                    .chain(right.cases())
                    .filter_map(Case::pieces)
                    .map(|pieces| pieces.len())
                    .max()
                    .unwrap_or(0);
                self.steps += left.len() * right.len() * bytes / 16;
                self.slot.concat(left, &right)
            }
            Binary::Compare => Value::from(Case::Falsy).or(Case::True),
            _ => left.cases().flat_map(|a| right.cases().map(move |b| (a, b))).map(arithmetic).collect(),
        }
    }
}
