//! Declares locals, and finds the one that a name means.

use full_moon::tokenizer::{Token, TokenReference};

use super::{Resolver, token_span};
use crate::analysis::lua::tree::{Expr, Kind, Target, Variable};

impl Resolver<'_> {
    pub(super) fn add_locals(&mut self, count: usize, token: &Token) {
        let rejected = self.current.add_locals(count);
        self.reject(rejected, token_span(token));
    }

    pub(super) fn target(&mut self, written: Expr) -> Target {
        if let Kind::Local(variable) = written.kind {
            let owner = &mut self.program[variable.owner.0];
            if variable.owner == self.current.id {
                owner.reassigned.insert(variable);
            } else {
                owner.shared.insert(variable);
            }
        }
        Target::of(written)
    }

    pub(super) fn bind(&mut self, name: String, variable: Option<Variable>) {
        self.scopes.entry(name.clone()).or_default().push(variable);
        self.declared.push(name);
    }

    pub(super) fn declare(&mut self, name: &Token) -> Variable {
        self.declare_as(name, name)
    }

    pub(super) fn new_variable(&mut self) -> Variable {
        self.variable_count += 1;
        Variable { owner: self.current.id, number: self.variable_count }
    }

    pub(super) fn declare_as(&mut self, name: impl ToString, token: &Token) -> Variable {
        self.add_locals(1, token);
        let variable = self.new_variable();
        self.bind(name.to_string(), Some(variable));
        variable
    }

    pub(super) fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let (before, locals, is_in_loop) =
            (self.declared.len(), self.current.locals, self.current.is_in_loop);
        inside(self);
        (self.current.locals, self.current.is_in_loop) = (locals, is_in_loop);
        for name in self.declared.split_off(before) {
            self.scopes.get_mut(&name).and_then(Vec::pop);
        }
    }

    pub(super) fn name(&mut self, token: &TokenReference) -> Expr {
        let name = token.token().to_string();
        let local = self.scopes.get(&name).and_then(|declarations| *declarations.last()?);
        if let Some(variable) = local {
            // The variable is an upvalue of every function between its use and its declaration.
            let inner_first = [&mut self.current].into_iter().chain(self.enclosing.iter_mut().rev());
            let rejected = inner_first
                .take_while(|open| open.id != variable.owner)
                .find_map(|open| open.add_upvalue(variable));
            self.reject(rejected, token_span(token));
        }
        Expr { kind: local.map_or(Kind::Global(name), Kind::Local), span: token_span(token) }
    }
}
