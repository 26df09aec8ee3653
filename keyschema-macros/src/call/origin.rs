//! The check that rules out CROSSSLOT: all keys of an operation must come from one group value or variable.

use proc_macro2::Ident;
use syn::{Error, Expr, ExprMethodCall, Local, Pat, Result, UnOp};

use super::{
    Builds, Macro,
    layout::{Layout, Node, Step},
    syntax::{self, bare, spelling},
};

/// Where an operation's keys come from. A variable is borrowed once, and so cannot change.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// There is one key or script call, which may be any expression.
    Lone,
    /// The keys may be any expressions, and their slots are compared at run time.
    Anywhere,
    /// Every key is this variable.
    Variable(&'a Expr),
    /// Every key is a method call on this group value.
    Group(&'a Expr),
}

/// `receiver.method(…)`, and what is done to its result.
pub struct GroupKey<'a> {
    pub receiver: &'a Expr,
    pub call: &'a ExprMethodCall,
    /// Each `?` or method call after it, in source order. None of them can change the key's bytes.
    pub after: Vec<&'a Expr>,
}

/// The methods that may follow a group's key, since they keep its bytes.
const KEY_PRESERVING_METHODS: [&str; 4] = ["unwrap", "expect", "map_err", "erase"];

impl<'a> GroupKey<'a> {
    pub fn read(key: &'a Expr) -> Option<Self> {
        let (mut key, mut after) = (unborrowed(key), Vec::new());
        loop {
            let inner = match key {
                Expr::Try(tried) => &tried.expr,
                Expr::MethodCall(outer)
                    if KEY_PRESERVING_METHODS.iter().any(|name| outer.method == name)
                        && root(&outer.receiver).is_none() =>
                {
                    &outer.receiver
                }
                Expr::MethodCall(call) => return Some(Self { receiver: bare(&call.receiver), call, after }),
                _ => return None,
            };
            after.insert(0, key);
            key = bare(inner);
        }
    }
}

pub fn unborrowed(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::Reference(reference) => unborrowed(&reference.expr),
        other => other,
    }
}

/// The name at the root of `expr`, if it is a variable or a field of one.
pub fn root(expr: &Expr) -> Option<&Ident> {
    match bare(expr) {
        Expr::Path(path) => Some(&path.path.segments.first()?.ident),
        Expr::Field(field) => root(&field.base),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => root(&unary.expr),
        _ => None,
    }
}

/// The condition and the two keys of `if condition { key } else { other_key }`.
pub fn choice(key: &Expr) -> Option<(&Expr, &Expr, &Expr)> {
    let Expr::If(choice) = unborrowed(key) else { return None };
    let other = match &*choice.else_branch.as_ref()?.1 {
        Expr::Block(block) => syntax::only_expression(&block.block)?,
        chained => chained,
    };
    Some((&choice.cond, syntax::only_expression(&choice.then_branch)?, other))
}

/// A pattern whose names are in scope.
#[derive(Clone, Copy)]
struct Binding<'a> {
    pattern: &'a Pat,
    by: Binder<'a>,
}

#[derive(Clone, Copy)]
enum Binder<'a> {
    Let(&'a Local),
    /// An `if let`, or a `let` that binds the reply of a read command.
    Other,
    For,
}

/// An expression that makes a key or a script call, and the patterns in whose scope it stands.
struct Source<'a> {
    key: &'a Expr,
    scope: Vec<Binding<'a>>,
}

/// Where the keys of an operation are made.
#[derive(Default)]
pub struct Sources<'a> {
    all: Vec<Source<'a>>,
    /// Each key that is written as a name, with the name in the `let` that made it.
    named: Vec<(&'a Expr, &'a Ident)>,
    /// The `let` statements that make keys.
    lets: Vec<&'a Local>,
}

/// The name and the value of an immutable `let name = value;`.
fn immutable_binding(local: &Local) -> Option<(&Ident, &Expr)> {
    let pattern = if let Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
    match (pattern, local.init.as_ref()?) {
        (Pat::Ident(name), init)
            if name.mutability.is_none() && name.subpat.is_none() && init.diverge.is_none() =>
        {
            Some((&name.ident, &init.expr))
        }
        _ => None,
    }
}

impl<'a> Sources<'a> {
    pub fn of(nodes: &[Node<'a>]) -> Self {
        let mut sources = Self::default();
        sources.add_nodes(nodes, Vec::new());
        sources
    }

    /// The name in the `let` that made `key`, if it is such a name.
    pub fn declaration_of(&self, key: &Expr) -> Option<&'a Ident> {
        self.named.iter().find(|(written, _)| std::ptr::eq(*written, key)).map(|&(_, name)| name)
    }

    pub fn makes_key(&self, local: &Local) -> bool {
        self.lets.iter().any(|known| std::ptr::eq(*known, local))
    }

    /// Each method call that makes a key or a script call.
    pub fn calls(&self) -> Vec<&'a ExprMethodCall> {
        self.alternatives()
            .iter()
            .filter_map(|source| GroupKey::read(source.key))
            .map(|key| key.call)
            .collect()
    }

    fn add_nodes(&mut self, nodes: &[Node<'a>], mut scope: Vec<Binding<'a>>) {
        for node in nodes {
            match node {
                Node::Command { layout, .. } => self.add_steps(&layout.steps, &scope),
                Node::Script { call, .. } => self.add(call, &scope),
                Node::Read(pattern, layout) => {
                    self.add_steps(&layout.steps, &scope);
                    scope.push(Binding { pattern, by: Binder::Other });
                }
                Node::Let(local) => scope.push(Binding { pattern: &local.pat, by: Binder::Let(local) }),
                Node::GiveUp(_) => {}
                Node::If { condition, then, otherwise } => {
                    self.add_nodes(then, scope_under(condition, &scope));
                    self.add_nodes(otherwise, scope.clone());
                }
                Node::For { pattern, body, .. } => {
                    self.add_nodes(body, [&scope[..], &[Binding { pattern, by: Binder::For }]].concat())
                }
            }
        }
    }

    fn add_steps(&mut self, steps: &[Step<'a>], scope: &[Binding<'a>]) {
        for step in steps {
            match step {
                Step::Key(key, _) => self.add(key, scope),
                Step::For(for_loop, steps) => self.add_steps(
                    steps,
                    &[scope, &[Binding { pattern: &for_loop.pat, by: Binder::For }]].concat(),
                ),
                Step::Counted(steps) | Step::Streams(steps) => self.add_steps(steps, scope),
                Step::Single(_) | Step::Tail(_) | Step::Id(_) | Step::ExpectList => {}
            }
        }
    }

    fn add(&mut self, key: &'a Expr, scope: &[Binding<'a>]) {
        let declared = syntax::name_in(unborrowed(key)).and_then(|name| {
            let index = scope.iter().rposition(|binding| syntax::may_bind(binding.pattern, name))?;
            let Binder::Let(local) = scope[index].by else { return None };
            Some((index, local, immutable_binding(local)?))
        });
        let Some((index, local, (name, value))) = declared else {
            return self.all.push(Source { key, scope: scope.to_vec() });
        };
        self.named.push((key, name));
        if !self.makes_key(local) {
            self.lets.push(local);
            self.add(value, &scope[..index]);
        }
    }

    /// The sources, with each branch of an `if` as a separate one.
    fn alternatives(&self) -> Vec<Source<'a>> {
        fn add<'a>(key: &'a Expr, scope: &[Binding<'a>], all: &mut Vec<Source<'a>>) {
            let Some((condition, then, otherwise)) = choice(key) else {
                return all.push(Source { key, scope: scope.to_vec() });
            };
            add(then, &scope_under(condition, scope), all);
            add(otherwise, scope, all);
        }
        let mut all = Vec::new();
        for source in &self.all {
            add(source.key, &source.scope, &mut all);
        }
        all
    }

    pub fn origin(&self, which: Macro, nodes: &[Node<'a>]) -> Result<Origin<'a>> {
        let is_repeated =
            |source: &Source<'_>| source.scope.iter().any(|binding| matches!(binding.by, Binder::For));
        if which.compares_slots {
            return Ok(Origin::Anywhere);
        } else if self.all.len() <= 1 && !self.all.iter().any(is_repeated) {
            return Ok(Origin::Lone);
        }
        let (sources, cross_slot_help) = (self.alternatives(), cross_slot_help(which, nodes));
        let variable = unborrowed(sources[0].key);
        let is_variable = |source: &Source<'_>| spelling(unborrowed(source.key)) == spelling(variable);
        let is_one_variable = root(variable).is_some() && self.all.iter().all(is_variable);
        let group = sources
            .iter()
            .filter_map(|source| GroupKey::read(source.key))
            .map(|key| key.receiver)
            .find(|receiver| root(receiver).is_some());
        let shared = match group {
            _ if is_one_variable => variable,
            Some(group) => group,
            None => {
                let key = sources.iter().find(|other| !is_variable(other)).unwrap_or(&sources[0]).key;
                let message = sources.iter().find_map(|source| unknown_method_message(source.key)).unwrap_or_else(|| {
                    "these keys may be in different slots: they do not come from one group value\nhelp: put their families in a group of the schema, bind its value with `let` before the macro, and write each key as `value.family(…)`".to_owned()
                });
                return Err(Error::new_spanned(key, format!("{message}\n{cross_slot_help}")));
            }
        };
        let name = spelling(shared);
        for Source { key, scope } in &sources {
            if let Some(binding) = scope
                .iter()
                .rfind(|binding| root(shared).is_some_and(|root| syntax::may_bind(binding.pattern, root)))
            {
                let message = match binding.by {
                    Binder::For => format!(
                        "this `for` gives `{name}` a new value on each turn, so the keys may be in different slots"
                    ),
                    Binder::Let(_) | Binder::Other => format!(
                        "`{name}` keeps the keys in one slot, so it cannot get a new value in here\nhelp: bind it before the macro, or give this another name; a key needs a plain `let`, without `mut`"
                    ),
                };
                return Err(Error::new_spanned(binding.pattern, format!("{message}\n{cross_slot_help}")));
            }
            let message = match GroupKey::read(key).map(|key| key.receiver) {
                _ if is_one_variable => continue,
                Some(receiver) if spelling(receiver) == name => continue,
                Some(receiver) if root(receiver).is_some() => {
                    format!("`{name}` and `{}` may be in different slots\nhelp: take every key from one group value", spelling(receiver))
                }
                _ => unknown_method_message(key).unwrap_or_else(|| {
                    let or_let = if which.builds == Builds::Command { "" } else { ", or name that with a plain `let` inside the macro" };
                    format!("this key is not taken from the group value `{name}`, so it may be in another slot\nhelp: write it as `{name}.family(…)`, with the family in that group{or_let}")
                }),
            };
            return Err(Error::new_spanned(key, format!("{message}\n{cross_slot_help}")));
        }
        Ok(if is_one_variable { Origin::Variable(shared) } else { Origin::Group(shared) })
    }
}

/// `scope` with the patterns that an `if let` condition binds.
fn scope_under<'a>(condition: &'a Expr, scope: &[Binding<'a>]) -> Vec<Binding<'a>> {
    let bound =
        syntax::patterns_in(condition).into_iter().map(|pattern| Binding { pattern, by: Binder::Other });
    scope.iter().copied().chain(bound).collect()
}

/// The message for `value.one(…).other(…)`, where `other` could give any key.
fn unknown_method_message(key: &Expr) -> Option<String> {
    let outer = GroupKey::read(key)?;
    let inner = GroupKey::read(outer.receiver).filter(|inner| root(inner.receiver).is_some())?;
    Some(format!(
        "`.{}(…)` is not known to keep the slot of `{}.{}(…)`\nhelp: after a key, only `?`, `.map_err(…)`, `.unwrap()`, `.expect(…)` and `.erase()` may follow\nhelp: if `.{2}(…)` gives a group value, bind that with `let` before the macro",
        outer.call.method,
        spelling(inner.receiver),
        inner.call.method
    ))
}

/// The help lines on what to use for keys that cannot come from one group value.
fn cross_slot_help(which: Macro, nodes: &[Node<'_>]) -> String {
    let tool = match nodes {
        [Node::Command { layout, .. }] => match layout.command.across_slots() {
            Some(advice) => format!("`keyschema::redis::{}`", advice.helper),
            None => "a command for each slot".to_owned(),
        },
        _ => "`keyschema::redis::run_many`, or a transaction for each slot".to_owned(),
    };
    let at_run_time = match which.builds {
        Builds::Command => {
            "help: for keys from anywhere that do share a slot, `try_command!` compares the slots at run time\n"
        }
        Builds::Transaction => {
            "help: for keys from anywhere that do share a slot, `try_atomic!` compares the slots at run time\n"
        }
        Builds::Optimistic => "",
    };
    let is_counted = |node: &Node<'_>| matches!(node, Node::Command { layout: Layout { steps, .. }, .. } if steps.iter().any(|step| matches!(step, Step::Counted(_))));
    let keywords = if nodes.iter().any(is_counted) {
        "\nhelp: if this is a keyword, write it as a string literal, which ends the keys"
    } else {
        ""
    };
    format!(
        "{at_run_time}help: for keys that stay apart, use {tool}, which is not atomic as a whole{keywords}"
    )
}
