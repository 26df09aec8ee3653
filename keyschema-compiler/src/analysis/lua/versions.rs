//! Gives each assignment to a local a variable of its own, as in SSA form, so that a read sees only the
//! assignments that can reach it.
//!
//! The interpreter ignores order: a variable holds all that it is ever given. Where paths meet, their
//! versions are copied into a new one. A local that an inner function assigns can change at any call, so
//! it stays one variable.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::{Block, Expr, Function, Kind, Program, Statement, Suffix, Target, Variable};
use crate::diagnostic::Span;

pub(super) fn split(program: &mut Program) {
    let upvalues: Vec<_> = program.iter().map(|function| function.upvalues.clone()).collect();
    for Function { body, reassigned, shared, .. } in program {
        let mut versions = Versions {
            upvalues: &upvalues,
            tracked: reassigned.difference(shared).copied().collect(),
            current: BTreeMap::new(),
            loops: Vec::new(),
            captured: BTreeSet::new(),
            version_count: 0,
        };
        if !versions.tracked.is_empty() {
            versions.block(body);
        }
    }
}

struct Versions<'a> {
    /// The upvalues of each function, indexed by `FunctionId`.
    upvalues: &'a [BTreeSet<Variable>],
    /// The locals that get versions: reassigned by this function, and by no inner one.
    tracked: BTreeSet<Variable>,
    /// The current version of each local. One that is missing here, such as a parameter, is its own first
    /// version.
    current: BTreeMap<Variable, Variable>,
    /// For each enclosing loop, the version of each local that collects its values across iterations.
    loops: Vec<BTreeMap<Variable, Variable>>,
    /// The locals that a closure has captured. Closures read the original variable, so each later version is
    /// copied back to it.
    captured: BTreeSet<Variable>,
    version_count: usize,
}

fn copy(from: Variable, to: Variable) -> Statement {
    Statement::Assign(vec![Target::Local(to)], vec![Expr { kind: Kind::Local(from), span: Span::default() }])
}

impl Versions<'_> {
    fn version_of(&self, local: Variable) -> Variable {
        self.current.get(&local).copied().unwrap_or(local)
    }

    /// A new version of `local`, numbered down from `usize::MAX` so as not to clash with a declared local.
    fn fresh(&mut self, local: Variable) -> Variable {
        self.version_count += 1;
        Variable { number: usize::MAX - self.version_count, ..local }
    }

    fn add_assigned(&self, block: &Block, found: &mut BTreeSet<Variable>) {
        for statement in block {
            match statement {
                Statement::Assign(targets, _) => {
                    found.extend(targets.iter().filter_map(|target| match target {
                        Target::Local(local) => self.tracked.get(local),
                        _ => None,
                    }))
                }
                Statement::If(arms, otherwise) => {
                    for (_, block) in arms {
                        self.add_assigned(block, found);
                    }
                    self.add_assigned(otherwise, found);
                }
                Statement::Loop(body) => self.add_assigned(body, found),
                Statement::Iterate(..) | Statement::Return(_) | Statement::Break => {}
            }
        }
    }

    /// Rewrites `block` to use versions. Returns whether its end can be reached.
    fn block(&mut self, block: &mut Block) -> bool {
        let mut falls_through = true;
        for mut statement in std::mem::take(block) {
            let mut copies = Block::new();
            match &mut statement {
                Statement::Assign(targets, values) => {
                    values.iter_mut().for_each(|value| self.expr(value, block));
                    self.assign(targets, &mut copies);
                }
                Statement::Iterate(_, values, _) => {
                    values.iter_mut().for_each(|value| self.expr(value, block))
                }
                Statement::Return(values) => {
                    values.iter_mut().for_each(|value| self.expr(value, block));
                    falls_through = false;
                }
                Statement::Break => falls_through = false,
                Statement::If(arms, otherwise) => {
                    arms.iter_mut().for_each(|(condition, _)| self.expr(condition, block));
                    falls_through &=
                        self.branches(arms.iter_mut().map(|(_, block)| block).chain([otherwise]).collect());
                }
                Statement::Loop(body) => self.rewrite_loop(body, block),
            }
            block.push(statement);
            block.append(&mut copies);
        }
        falls_through
    }

    fn assign(&mut self, targets: &mut [Target], out: &mut Block) {
        // `t[i], i = …` uses the old `i`, and `a, a = …` may leave either value.
        let mut assigned = BTreeMap::new();
        for target in targets {
            match target {
                Target::Local(local) if self.tracked.contains(local) => {
                    *local = *assigned.entry(*local).or_insert(self.fresh(*local));
                }
                Target::Field { table, key } => {
                    self.expr(table, out);
                    self.expr(key, out);
                }
                Target::Append(table) => self.expr(table, out),
                Target::Local(_) | Target::Global(_) => {}
            }
        }
        for (local, version) in assigned {
            let loop_versions = self.loops.iter().filter_map(|versions| versions.get(&local));
            out.extend(loop_versions.chain(self.captured.get(&local)).map(|&to| copy(version, to)));
            self.current.insert(local, version);
        }
    }

    /// Rewrites the branches of an `if` and merges their versions. Returns whether the end of any branch can
    /// be reached.
    fn branches(&mut self, blocks: Vec<&mut Block>) -> bool {
        let mut assigned = BTreeSet::new();
        blocks.iter().for_each(|block| self.add_assigned(block, &mut assigned));
        let before: Vec<_> = assigned.iter().map(|&local| (local, self.version_of(local))).collect();
        let after: Vec<_> = assigned.iter().map(|&local| (local, self.fresh(local))).collect();
        let mut falls_through = false;
        for block in blocks {
            self.current.extend(before.iter().copied());
            if self.block(block) {
                block.extend(after.iter().map(|&(local, joined)| copy(self.version_of(local), joined)));
                falls_through = true;
            }
        }
        self.current.extend(after);
        falls_through
    }

    fn rewrite_loop(&mut self, body: &mut Block, out: &mut Block) {
        let mut assigned = BTreeSet::new();
        self.add_assigned(body, &mut assigned);
        let loop_versions: BTreeMap<_, _> =
            assigned.into_iter().map(|local| (local, self.fresh(local))).collect();
        out.extend(loop_versions.iter().map(|(&local, &version)| copy(self.version_of(local), version)));
        self.current.extend(&loop_versions);
        self.loops.push(loop_versions);
        self.block(body);
        self.current.extend(self.loops.pop().unwrap_or_default());
    }

    fn expr(&mut self, expr: &mut Expr, out: &mut Block) {
        match &mut expr.kind {
            Kind::Local(local) => *local = self.version_of(*local),
            Kind::Function(id) => {
                for &local in self.upvalues[id.0].intersection(&self.tracked) {
                    // A closure made in a loop also sees the assignments above it, in later iterations.
                    let loop_versions =
                        self.loops.iter().filter_map(|versions| versions.get(&local).copied());
                    out.extend(loop_versions.chain([self.version_of(local)]).map(|from| copy(from, local)));
                    self.captured.insert(local);
                }
            }
            Kind::Table { list, fields } => {
                let fields = fields.iter_mut().flat_map(|(key, value)| [key, value]);
                list.iter_mut().chain(fields).for_each(|part| self.expr(part, out));
            }
            Kind::First(inner) | Kind::Unary(_, inner) => self.expr(inner, out),
            Kind::Binary(first, rest) => {
                self.expr(first, out);
                rest.iter_mut().for_each(|(_, operand)| self.expr(operand, out));
            }
            Kind::Suffixed(first, suffixes) => {
                self.expr(first, out);
                for (suffix, _) in suffixes {
                    match suffix {
                        Suffix::Index(key) => self.expr(key, out),
                        Suffix::Call(arguments) | Suffix::Method(_, arguments) => {
                            arguments.iter_mut().for_each(|argument| self.expr(argument, out));
                        }
                    }
                }
            }
            Kind::Nil
            | Kind::False
            | Kind::True
            | Kind::Number(_)
            | Kind::Text(_)
            | Kind::Varargs
            | Kind::Global(_) => {}
        }
    }
}
