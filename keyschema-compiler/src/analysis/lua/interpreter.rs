//! Runs a script on sets of possible values until no set grows.

use std::collections::{BTreeMap, HashMap};

use super::{
    Findings, Problem,
    builtins::{self, Builtin},
    guards::Reach,
    keys::ScriptSlot,
    library::Registration,
    list::List,
    tables::{ARGV, KEYS, Table, TableId},
    tree::{Block, Expr, FunctionId, Program, Statement, Target, Variable},
    value::{Case, Value},
};
use crate::diagnostic::Span;

/// Limits on the work, beyond which a script is reported as too complex. A script of 1 MiB needs far less,
/// unless its chains of calls multiply.
const MAX_STEPS: usize = 10_000_000;
const MAX_CONTEXTS: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ContextId(usize);

/// The context of the script's top level.
const MAIN: ContextId = ContextId(0);

/// When some code runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// While a library is loaded.
    Load,
    /// In the declared call.
    Call,
    /// In an earlier call of any of a library's functions.
    Earlier,
}

#[derive(Clone, Copy)]
pub(super) struct Library<'a> {
    pub registered: &'a [Registration<'a>],
    pub called: Option<&'a Registration<'a>>,
}

/// A function, as called through one chain of calls.
struct Context {
    function: FunctionId,
    /// The context that made the closure, and holds its upvalues.
    definer: ContextId,
    /// The calling context and the call's span. `None` for the top level.
    call: Option<(ContextId, Span)>,
    varargs: List,
    results: List,
    /// The highest reach of any call to it.
    reach: Reach,
    phase: Phase,
}

/// Where a call and its arguments are written.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub span: Span,
    pub arguments: &'a [Expr],
}

pub(super) struct Interpreter<'a> {
    program: &'a Program,
    pub slot: ScriptSlot<'a>,
    /// Whether the script has the flag `no-writes`.
    pub no_writes: bool,
    pub library: Option<Library<'a>>,
    pub phase: Phase,
    contexts: Vec<Context>,
    /// The context for each (caller, call span, function, definer).
    callees: HashMap<(ContextId, Span, FunctionId, ContextId), ContextId>,
    pub current: ContextId,
    variables: HashMap<(Variable, ContextId), Value>,
    pub tables: Vec<Table>,
    /// The table that each constructor expression makes in each context.
    pub constructed: HashMap<(ContextId, Span), TableId>,
    escaped_closures: BTreeMap<(FunctionId, ContextId), Span>,
    pub findings: Findings,
    /// The reach of the current statement.
    pub reach: Reach,
    /// Whether any set has grown in this pass, so that another pass is needed.
    pub grew: bool,
    pub steps: usize,
}

pub(super) fn run<'a>(
    program: &'a Program,
    slot: ScriptSlot<'a>,
    no_writes: bool,
    library: Option<Library<'a>>,
) -> Findings {
    let phase = if library.is_some() { Phase::Load } else { Phase::Call };
    let mut interpreter = Interpreter {
        program,
        tables: vec![Table::of(slot.keys()), Table::of(slot.args())],
        slot,
        no_writes,
        library,
        phase,
        contexts: vec![Context {
            function: FunctionId(0),
            definer: MAIN,
            call: None,
            varargs: List::empty(),
            results: List::default(),
            reach: Reach::Always,
            phase,
        }],
        reach: Reach::Always,
        callees: HashMap::new(),
        current: MAIN,
        variables: HashMap::new(),
        constructed: HashMap::new(),
        escaped_closures: BTreeMap::new(),
        findings: Findings::default(),
        grew: true,
        steps: 0,
    };
    // Only the last pass sees every possibility, so only its findings count.
    while std::mem::take(&mut interpreter.grew) {
        interpreter.findings = Findings::default();
        interpreter.run_pass();
        if interpreter.is_exhausted() {
            return Findings {
                problems: [((Span::default(), Problem::TooComplex), Vec::new())].into(),
                ..Findings::default()
            };
        }
    }
    Findings {
        keys_escape: interpreter.tables[KEYS.0].escape,
        spells_key: interpreter.slot.spells_key.get(),
        ..interpreter.findings
    }
}

impl<'a> Interpreter<'a> {
    pub fn varargs(&self) -> List {
        self.contexts[self.current.0].varargs.clone()
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps > MAX_STEPS || self.contexts.len() > MAX_CONTEXTS
    }

    fn run_pass(&mut self) {
        let mut next = 0;
        while let Some(context) = self.contexts.get(next).filter(|_| !self.is_exhausted()) {
            (self.current, self.reach, self.phase) = (ContextId(next), context.reach, context.phase);
            self.block(&self.program[context.function.0].body);
            next += 1;
        }
        self.call_registered();
        (self.current, self.reach, self.phase) = (MAIN, Reach::Maybe, Phase::Call);
        self.steps += self.tables.len();
        for id in 0..self.tables.len() {
            if let Some(span) = self.tables[id].escape {
                self.grew |= self.tables[id].write(&Case::Unknown, &Case::Unknown.into());
                let contents = self.whole_table(TableId(id)).everything();
                self.escape(&contents, span);
            }
        }
        for ((function, definer), span) in self.escaped_closures.clone() {
            let results = self.call_closure(function, definer, &List::any_number_of(Case::Unknown), span);
            self.escape(&results.all(), span);
        }
    }

    fn call_registered(&mut self) {
        let Some(Library { registered, called }) = self.library else { return };
        let unknown = List::exactly([Case::Unknown.into(), Case::Unknown.into()]);
        let declared = List::exactly([Case::Table(KEYS).into(), Case::Table(ARGV).into()]);
        // Calls are told apart by their spans.
        let earlier = registered.iter().map(|each| (each, Phase::Earlier, &unknown, each.name_span));
        for (function, phase, arguments, span) in
            earlier.chain(called.map(|each| (each, Phase::Call, &declared, each.call)))
        {
            (self.current, self.reach, self.phase) = (MAIN, Reach::Always, Phase::Load);
            let callback = self.value(function.callback);
            self.phase = phase;
            self.call(&callback, arguments, Site { span, arguments: &[] });
        }
    }

    pub fn report(&mut self, span: Span, problem: Problem) {
        if self.phase == Phase::Earlier && !problem.is_shared() {
            return;
        }
        let calls = std::iter::successors(self.contexts[self.current.0].call, |(caller, _)| {
            self.contexts[caller.0].call
        });
        // The call of a registered function is not written anywhere.
        let is_written = |&(caller, _): &(ContextId, Span)| {
            caller != MAIN || self.library.is_none() || self.phase == Phase::Load
        };
        let calls = calls.filter(is_written).map(|(_, span)| span);
        self.findings.problems.entry((span, problem)).or_insert_with(|| calls.collect());
    }

    /// Records that `value` is passed to code that is not modelled, which may change, call or read it.
    pub fn escape(&mut self, value: &Value, span: Span) {
        for case in value.cases() {
            match *case {
                Case::Table(id) if self.tables[id.0].escape.is_none() => {
                    (self.tables[id.0].escape, self.grew) = (Some(span), true)
                }
                Case::Closure(function, definer)
                    if !self.escaped_closures.contains_key(&(function, definer)) =>
                {
                    self.escaped_closures.insert((function, definer), span);
                    self.grew = true;
                }
                _ if builtins::reaches_redis(case) => self.report(span, Problem::RedisEscapes),
                _ => {}
            }
        }
    }

    /// The table `id`, after charging the steps that reading all of it takes.
    pub fn whole_table(&mut self, id: TableId) -> &mut Table {
        self.steps += self.tables[id.0].size();
        &mut self.tables[id.0]
    }

    pub fn variable(&mut self, variable: Variable, mut context: ContextId) -> &mut Value {
        while self.contexts[context.0].function != variable.owner && context != MAIN {
            context = self.contexts[context.0].definer;
        }
        self.variables.entry((variable, context)).or_default()
    }

    fn assign(&mut self, variable: Variable, context: ContextId, value: &Value) {
        self.steps += 1 + value.len();
        self.grew |= self.variable(variable, context).join(value);
    }

    fn block(&mut self, block: &'a Block) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn branches(&mut self, arms: &'a [(Expr, Block)], otherwise: &'a Block) {
        let (before, mut ends) = (self.reach, Vec::new());
        for (condition, block) in arms {
            self.value(condition);
            let [then, rest] = self.reach.split(&self.condition(condition));
            self.reach = then;
            self.block(block);
            ends.push((then, std::mem::replace(&mut self.reach, rest)));
        }
        let rest = self.reach;
        self.block(otherwise);
        ends.push((rest, self.reach));
        let all_fall_through = ends.iter().all(|(start, end)| start == end);
        self.reach =
            if all_fall_through { before } else { ends.iter().map(|&(_, end)| end).max().unwrap_or(before) };
    }

    fn statement(&mut self, statement: &'a Statement) {
        match statement {
            Statement::If(arms, otherwise) => self.branches(arms, otherwise),
            Statement::Loop(body) => {
                let before = self.reach;
                self.block(body);
                self.reach = before;
            }
            Statement::Break => self.reach = Reach::Never,
            Statement::Assign(targets, exprs) => {
                let values = self.list(exprs);
                for (index, target) in targets.iter().enumerate() {
                    self.store(target, &values.get(index));
                }
            }
            Statement::Iterate(variables, exprs, span) => {
                let (iterator, Some(&first)) = (self.list(exprs), variables.first()) else { return };
                let control = iterator.get(2).or(self.variable(first, self.current).clone());
                let arguments = List::exactly([iterator.get(1), control]);
                let site = Site { span: *span, arguments: &[] };
                let items = match iterator.get(0) {
                    // The `nil` that ends the iteration never reaches the loop's body.
                    step if matches!(
                        step.only(),
                        Some(Case::Builtin(Builtin::Next | Builtin::IpairsNext))
                    ) =>
                    {
                        self.entry_of(&iterator.get(1), site)
                    }
                    function => self.call(&function, &arguments, site),
                };
                for (index, &variable) in variables.iter().enumerate() {
                    self.assign(variable, self.current, &items.get(index));
                }
            }
            Statement::Return(exprs) => {
                let values = self.list(exprs);
                if self.current == MAIN {
                    self.require_non_nil(&values.get(0));
                }
                self.grew |= self.contexts[self.current.0].results.join(&values);
                self.reach = Reach::Never;
            }
        }
    }

    fn store(&mut self, target: &'a Target, value: &Value) {
        match target {
            Target::Local(variable) => self.assign(*variable, self.current, value),
            Target::Global(span) => self.report(*span, Problem::ChangedGlobal),
            Target::Field { table, key } => {
                let (tables, keys) = (self.value(table), self.value(key));
                self.write(&tables, &keys, value, table.span);
            }
            Target::Append(table) => match self.value(table) {
                // If `t` may be several tables, `#t` could be another table's length, so the index is
                // unknown.
                tables if tables.truthy().len() > 1 => {
                    self.write(&tables, &Case::Number.into(), value, table.span);
                }
                tables => self.change(&tables, value, table.span, |table| table.append(value)),
            },
        }
    }

    pub fn write(&mut self, tables: &Value, keys: &Value, value: &Value, span: Span) {
        // Keys escape, because `pairs` returns them as unknown values.
        self.escape(keys, span);
        self.change(tables, value, span, |table| {
            keys.cases().fold(false, |grew, key| table.write(key, value) | grew)
        });
    }

    /// Applies `change`, which stores `stored`, to each of `tables`.
    pub fn change(
        &mut self,
        tables: &Value,
        stored: &Value,
        span: Span,
        change: impl Fn(&mut Table) -> bool,
    ) {
        for case in tables.cases() {
            self.steps += 1 + stored.len();
            match *case {
                // KEYS is proven only as the generated code sent it, so a write makes it escape.
                Case::Table(KEYS) => self.escape(&stored.clone().or(Case::Table(KEYS)), span),
                Case::Table(id) => self.grew |= change(&mut self.tables[id.0]),
                Case::Unknown => self.escape(stored, span),
                Case::Library(_) => self.report(span, Problem::ChangedGlobal),
                _ => {}
            }
        }
    }

    pub fn call(&mut self, callee: &Value, arguments: &List, site: Site<'_>) -> List {
        let mut results = List::default();
        for case in callee.cases() {
            self.steps += 1 + arguments.items().len();
            let result = match *case {
                _ if self.is_exhausted() => break,
                Case::Closure(function, definer) => {
                    self.call_closure(function, definer, arguments, site.span)
                }
                Case::Builtin(builtin) => self.call_builtin(builtin, arguments, site),
                Case::Unknown => self.call_unknown(arguments, site.span),
                _ => continue,
            };
            results.join(&result);
        }
        results
    }

    pub fn call_unknown(&mut self, arguments: &List, span: Span) -> List {
        for argument in arguments.items() {
            self.require_non_nil(argument);
        }
        self.escape(&arguments.all(), span);
        List::any_number_of(Case::Unknown)
    }

    fn call_closure(
        &mut self,
        function: FunctionId,
        definer: ContextId,
        arguments: &List,
        span: Span,
    ) -> List {
        let callee = *self.callees.entry((self.current, span, function, definer)).or_insert_with(|| {
            // A recursive call reuses the context of the earlier call, which keeps the contexts finite.
            let mut callers =
                std::iter::successors(Some(self.current), |id| Some(self.contexts[id.0].call?.0))
                    .inspect(|_| self.steps += 1);
            let recursive = callers.find(|id| {
                (self.contexts[id.0].function, self.contexts[id.0].definer) == (function, definer)
            });
            recursive.unwrap_or_else(|| {
                self.contexts.push(Context {
                    function,
                    definer,
                    call: Some((self.current, span)),
                    varargs: List::default(),
                    results: List::default(),
                    reach: Reach::Never,
                    phase: self.phase,
                });
                self.grew = true;
                ContextId(self.contexts.len() - 1)
            })
        });
        if self.contexts[callee.0].reach < self.reach {
            (self.contexts[callee.0].reach, self.grew) = (self.reach, true);
        }
        let params = &self.program[function.0].params;
        for (index, &param) in params.iter().enumerate() {
            self.assign(param, callee, &arguments.get(index));
        }
        self.grew |= self.contexts[callee.0].varargs.join(&arguments.skip(params.len()));
        self.contexts[callee.0].results.clone()
    }
}
