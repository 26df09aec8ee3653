//! What expressions evaluate to.

use super::{
    Problem, builtins,
    guards::Reach,
    interpreter::{Interpreter, Phase, Site},
    library,
    list::List,
    tables::{ARGV, KEYS, Table, TableId},
    tree::{Binary, Expr, Kind, Suffix, Unary},
    value::{Case, MAX_TEXT_LEN, Value},
};
use crate::diagnostic::Span;

/// A concatenation is charged one step for copying this many fragments.
const FRAGMENTS_PER_STEP: usize = 16;

impl<'a> Interpreter<'a> {
    /// Evaluates an expression list. As in Lua, only the last expression can give several values.
    pub(super) fn list(&mut self, exprs: &'a [Expr]) -> List {
        let Some((last, earlier)) = exprs.split_last() else { return List::empty() };
        let earlier: Vec<_> = earlier.iter().map(|expr| self.value(expr)).collect();
        let values = self.values(last).after(earlier);
        self.steps += values.items().len();
        values
    }

    fn values(&mut self, expr: &'a Expr) -> List {
        match &expr.kind {
            Kind::Varargs => self.varargs(),
            Kind::Suffixed(first, suffixes) => {
                if let Some((name, span)) =
                    builtins::missing_function_called(first, suffixes, self.library.is_some())
                {
                    self.report(span, Problem::MissingFunction(name));
                }
                let first = self.value(first).into();
                suffixes
                    .iter()
                    .fold(first, |values: List, (suffix, span)| self.suffix(&values.get(0), suffix, *span))
            }
            _ => self.value(expr).into(),
        }
    }

    fn suffix(&mut self, subject: &Value, suffix: &'a Suffix, span: Span) -> List {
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
                self.call(&method, &values.after([subject.clone()]), Site { span, arguments: &[] })
            }
        }
    }

    fn index(&mut self, subject: &Value, keys: &Value, span: Span) -> Value {
        let mut found = Value::default();
        if let (Some(&Case::Table(table @ (KEYS | ARGV))), Some(index)) = (subject.only(), keys.integer())
            && self.tables[table.0].is_unchanged()
            && self.tables[table.0].lacks(index)
        {
            found.add(Case::Missing { table, index, span });
        }
        self.require_non_nil(subject);
        for (case, key) in subject.cases().flat_map(|case| keys.cases().map(move |key| (case, key))) {
            self.steps += 1;
            found.join(&match (case, key.bytes()) {
                (&Case::Table(id), Some(_)) => self.tables[id.0].read(key),
                (&Case::Table(id), None) => self.whole_table(id).read(key),
                (Case::Library(library), Some(name))
                    if self.is_loading() && !library::exists_while_loading(&name) =>
                {
                    self.report(
                        span,
                        Problem::NotWhileLoading(format!("{library}.{}", String::from_utf8_lossy(&name))),
                    );
                    builtins::member(library, &name)
                }
                (Case::Library(library), Some(name)) => builtins::member(library, &name),
                (Case::Text(_) | Case::Tagged { .. } | Case::OnlyKey, Some(name)) => {
                    builtins::member("string", &name)
                }
                (
                    Case::Library(_) | Case::Text(_) | Case::Tagged { .. } | Case::OnlyKey | Case::Unknown,
                    _,
                ) => {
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
            Kind::Nil => Case::Nil.into(),
            Kind::False => Case::False.into(),
            Kind::True => Case::True.into(),
            Kind::Number(number) => number.map_or(Case::Number, Case::Integer).into(),
            Kind::Text(bytes) => {
                let short = bytes.as_deref().filter(|bytes| bytes.len() <= MAX_TEXT_LEN);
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
                if *operator != Unary::Not {
                    self.require_non_nil(&operand);
                }
                operand.cases().flat_map(|case| self.unary(*operator, case)).collect()
            }
            Kind::Binary(first, rest) => {
                let (before, mut left, mut condition) =
                    (self.reach, self.value(first), self.condition(first));
                for (operator, operand) in rest {
                    let [then, otherwise] = before.split(&condition);
                    self.reach = match operator {
                        Binary::And => then,
                        Binary::Or => otherwise,
                        _ => before,
                    };
                    let right = self.value(operand);
                    left = self.binary(*operator, &left, right);
                    condition = self.binary_condition(&condition, *operator, operand);
                }
                self.reach = before;
                left
            }
        };
        self.steps += 1 + value.len();
        value
    }

    fn is_loading(&self) -> bool {
        self.phase == Phase::Load && self.reach != Reach::Never
    }

    fn global(&mut self, name: &str, span: Span) -> Case {
        if self.is_loading() && !matches!(name, "redis" | "server") {
            self.report(span, Problem::NotWhileLoading(name.to_owned()));
            return Case::Nil;
        }
        // On Redis, even reading it is an error, so no test such as `server or redis` can guard it.
        if name == "server" {
            self.report(span, Problem::ValkeyGlobal);
        }
        match name {
            "KEYS" | "ARGV" if self.library.is_some() => {
                self.report(span, Problem::ScriptGlobal(name.to_owned()));
                Case::Nil
            }
            "KEYS" => Case::Table(KEYS),
            "ARGV" => Case::Table(ARGV),
            "print" => {
                self.report(span, Problem::MissingFunction(name.to_owned()));
                Case::Unknown
            }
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
        self.grew |= self.tables[id.0].list.join(&items);
        for (key, value) in fields {
            let (key, value) = (self.value(key), self.value(value));
            self.write(&table, &key, &value, span);
        }
        table
    }

    fn unary(&mut self, operator: Unary, operand: &Case) -> Vec<Case> {
        match (operator, operand) {
            (Unary::Not, _) => vec![Case::False, Case::True],
            (Unary::Length, &Case::Table(id)) => {
                let (least, most) = self.whole_table(id).items().lengths().into_inner();
                vec![if least == most { Case::Integer(least as i64) } else { Case::Number }]
            }
            // Not for 0, whose negative prints as `-0`.
            (Unary::Negate, &Case::Integer(number @ 1..)) => vec![Case::Integer(-number)],
            _ => vec![Case::Number],
        }
    }

    pub(super) fn concat(&mut self, left: &Value, right: &Value) -> Value {
        let texts = left.cases().chain(right.cases()).filter_map(Case::fragments);
        let longest = texts.map(|text| text.len()).max().unwrap_or(0);
        self.steps += 1 + left.len() * right.len() * longest / FRAGMENTS_PER_STEP;
        if self.is_exhausted() { Value::default() } else { self.slot.concat(left, right) }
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
        if !matches!(operator, Binary::And | Binary::Or | Binary::Equal | Binary::Unequal) {
            self.require_non_nil(left);
            self.require_non_nil(&right);
        }
        match operator {
            Binary::And => right.or(left.falsy()),
            Binary::Or if left.may_be_falsy() => left.truthy().or(right),
            Binary::Or => left.truthy(),
            Binary::Concat => self.concat(left, &right),
            Binary::Equal
            | Binary::Unequal
            | Binary::Less
            | Binary::LessOrEqual
            | Binary::Greater
            | Binary::GreaterOrEqual => Value::boolean(),
            _ => left.cases().flat_map(|a| right.cases().map(move |b| (a, b))).map(arithmetic).collect(),
        }
    }
}
