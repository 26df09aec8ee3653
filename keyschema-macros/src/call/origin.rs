//! The rule that carries the promise: all keys of an operation come from one value.

use proc_macro2::Ident;
use syn::{Error, Expr, ExprForLoop, ExprMethodCall, Result, UnOp, visit::Visit};

use super::{
    layout::{Layout, Step},
    syntax::{bare, spelling},
};

/// Where an operation's keys come from. A variable is borrowed once, and so cannot change.
pub enum Origin<'a> {
    /// There is one key, which may be any expression.
    Lone,
    /// Every key is this variable.
    Variable(&'a Expr),
    /// Every key is a method call on this group value.
    Group(&'a Expr),
}

/// `receiver.method(…)`, perhaps followed by `?`, `.unwrap()` or `.expect(…)`.
pub struct GroupKey<'a> {
    pub receiver: &'a Expr,
    pub call: &'a ExprMethodCall,
    /// The `?` or the further call.
    pub unwrapping: Option<&'a Expr>,
}

impl<'a> GroupKey<'a> {
    pub fn read(key: &'a Expr) -> Option<Self> {
        let key = unborrowed(key);
        let (call, unwrapping) = match key {
            Expr::Try(tried) => (bare(&tried.expr), Some(key)),
            Expr::MethodCall(outer)
                if (outer.method == "unwrap" || outer.method == "expect")
                    && root(&outer.receiver).is_none() =>
            {
                (bare(&outer.receiver), Some(key))
            }
            _ => (key, None),
        };
        let Expr::MethodCall(call) = call else { return None };
        Some(Self { receiver: bare(&call.receiver), call, unwrapping })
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

/// A key as written, and the loops around it.
struct Use<'a> {
    key: &'a Expr,
    loops: Vec<&'a ExprForLoop>,
}

fn collect<'a>(steps: &[Step<'a>], loops: &[&'a ExprForLoop], uses: &mut Vec<Use<'a>>) {
    for step in steps {
        match step {
            Step::Key(key, _) => uses.push(Use { key, loops: loops.to_vec() }),
            Step::For(each, steps) => collect(steps, &[loops, &[each]].concat(), uses),
            Step::Counted(steps) | Step::Streams(steps) => collect(steps, loops, uses),
            Step::Single(_) | Step::Tail(_) | Step::Id(_) => {}
        }
    }
}

impl<'a> Origin<'a> {
    pub fn of(layouts: &[Layout<'a>]) -> Result<Self> {
        let mut uses = Vec::new();
        layouts.iter().for_each(|layout| collect(&layout.steps, &[], &mut uses));
        if uses.len() <= 1 && uses.iter().all(|only| only.loops.is_empty()) {
            return Ok(Self::Lone);
        }
        let way_out = way_out(layouts);
        let variable = unborrowed(uses[0].key);
        let is_one_variable = root(variable).is_some()
            && uses.iter().all(|other| spelling(unborrowed(other.key)) == spelling(variable));
        let group = uses
            .iter()
            .filter_map(|each| GroupKey::read(each.key))
            .map(|key| key.receiver)
            .find(|receiver| root(receiver).is_some());
        let shared = match group {
            _ if is_one_variable => variable,
            Some(group) => group,
            None => {
                let stray = uses
                    .iter()
                    .find(|other| spelling(unborrowed(other.key)) != spelling(variable))
                    .unwrap_or(&uses[0]);
                let message = format!(
                    "these keys may be in different slots: they do not come from one group value\nhelp: put their families in a group of the schema, bind its value with `let`, and write each key as `value.family(…)`\nhelp: {way_out}"
                );
                return Err(Error::new_spanned(stray.key, message));
            }
        };
        let name = spelling(shared);
        for Use { key, loops } in &uses {
            if let Some(each) = loops.iter().find(|each| may_shadow(each, shared)) {
                let message = format!(
                    "this `for` gives `{name}` a new value on each turn, so the keys may be in different slots\nhelp: {way_out}"
                );
                return Err(Error::new_spanned(&each.pat, message));
            }
            let message = match GroupKey::read(key).map(|key| key.receiver) {
                _ if is_one_variable => continue,
                Some(receiver) if spelling(receiver) == name => continue,
                Some(receiver) if root(receiver).is_some() => {
                    format!(
                        "`{name}` and `{}` may be in different slots\nhelp: take every key from one group value\nhelp: {way_out}",
                        spelling(receiver)
                    )
                }
                _ => format!(
                    "this key is not taken from the group value `{name}`, so it may be in another slot\nhelp: write it as `{name}.family(…)`, with the family in that group\nhelp: {way_out}"
                ),
            };
            return Err(Error::new_spanned(key, message));
        }
        Ok(if is_one_variable { Self::Variable(shared) } else { Self::Group(shared) })
    }
}

fn may_shadow(each: &ExprForLoop, shared: &Expr) -> bool {
    struct Search<'a>(Option<&'a Ident>, bool);
    impl<'ast> Visit<'ast> for Search<'_> {
        fn visit_pat_ident(&mut self, pattern: &'ast syn::PatIdent) {
            use syn::ext::IdentExt;
            self.1 |= self.0.map(Ident::unraw) == Some(pattern.ident.unraw());
            syn::visit::visit_pat_ident(self, pattern);
        }

        // It could bind any name.
        fn visit_macro(&mut self, _: &'ast syn::Macro) {
            self.1 = true;
        }
    }
    let mut search = Search(root(shared), false);
    search.visit_pat(&each.pat);
    search.1
}

/// What to use for keys that are meant to stay apart.
fn way_out(layouts: &[Layout<'_>]) -> String {
    let tool =
        match layouts {
            [only] => match only.command.name {
                "MGET" => "`keyschema::redis::get_many`",
                "MSET" => "`keyschema::redis::set_many`",
                "DEL" | "UNLINK" => "`keyschema::redis::delete_many`",
                "SUNION" | "SINTER" | "SDIFF" | "SUNIONSTORE" | "SINTERSTORE" | "SDIFFSTORE"
                | "SINTERCARD" => "`keyschema::redis::SetMerge`",
                "ZUNION" | "ZINTER" | "ZDIFF" | "ZUNIONSTORE" | "ZINTERSTORE" | "ZDIFFSTORE"
                | "ZINTERCARD" => "`keyschema::redis::SortedSetMerge`",
                _ => "a command for each slot",
            },
            _ => "a transaction for each slot",
        };
    let is_counted = |layout: &Layout<'_>| layout.steps.iter().any(|step| matches!(step, Step::Counted(_)));
    let keywords = if layouts.iter().any(is_counted) {
        "\nhelp: if this is a keyword, write it as a string literal, which ends the keys"
    } else {
        ""
    };
    format!("for keys that stay apart, use {tool}, which is not atomic as a whole{keywords}")
}
