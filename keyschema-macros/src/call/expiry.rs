//! Finds the writes that drop a key's TTL, where nothing later in the operation sets it again.

use std::collections::{BTreeMap, BTreeSet};

use syn::{Expr, Pat};

use super::{
    layout::{Layout, Node, Step},
    origin::unborrowed,
    syntax,
};

/// Keys by their spelling.
type Keys = BTreeSet<String>;

/// What the variables of `let`s stand for.
type Aliases = BTreeMap<String, String>;

/// The keys in `nodes` that are left without a TTL.
pub fn dropped<'a>(nodes: &[Node<'a>]) -> Vec<&'a Expr> {
    let mut found = Vec::new();
    block(nodes, Keys::new(), Aliases::new(), &mut found);
    found
}

/// Goes backwards. `safe` has the keys that get a TTL or are deleted after `nodes`; the result has those of
/// which that is true before them.
fn block<'a>(nodes: &[Node<'a>], mut safe: Keys, mut aliases: Aliases, found: &mut Vec<&'a Expr>) -> Keys {
    let mut scopes = Vec::new();
    for node in nodes {
        scopes.push(aliases.clone());
        if let Node::Let(local) = node
            && let (Pat::Ident(name), Some(init)) = (&local.pat, &local.init)
        {
            aliases.insert(name.ident.to_string(), spelling(&init.expr, &aliases));
        }
    }
    for (node, aliases) in nodes.iter().zip(scopes).rev() {
        match node {
            Node::Command { layout, .. } => {
                let sets_ttl = sets_ttl(layout);
                for (index, key) in keys(&layout.steps).into_iter().enumerate() {
                    let name = spelling(key, &aliases);
                    if sets_ttl {
                        safe.insert(name);
                    } else if layout.command.replaces_key(index)
                        && !may_keep_ttl(layout)
                        && !safe.contains(&name)
                    {
                        found.push(key);
                    }
                }
            }
            Node::If { then, otherwise, .. } => {
                let [then, otherwise] =
                    [then, otherwise].map(|branch| block(branch, safe.clone(), aliases.clone(), found));
                safe = &then & &otherwise;
            }
            // A loop may have no turn, so it covers only keys that depend on a variable of its own, which an
            // earlier loop then spells alike.
            Node::For { pattern, body, .. } => {
                let depends = |key: &String| {
                    let key = syn::parse_str::<Expr>(key);
                    key.is_ok_and(|key| {
                        syntax::names_used(&key).iter().any(|name| syntax::may_bind(pattern, name))
                    })
                };
                let inside = block(body, safe.clone(), aliases, found);
                safe.extend(inside.into_iter().filter(depends));
            }
            Node::Script { .. } | Node::Read(..) | Node::Let(_) | Node::GiveUp(_) => {}
        }
    }
    safe
}

fn spelling(key: &Expr, aliases: &Aliases) -> String {
    let written = quote::ToTokens::to_token_stream(unborrowed(key)).to_string();
    aliases.get(&written).cloned().unwrap_or(written)
}

fn keys<'a>(steps: &[Step<'a>]) -> Vec<&'a Expr> {
    let of_step = |step: &Step<'a>| match step {
        Step::Key(key, _) => vec![*key],
        Step::For(_, steps) | Step::Counted(steps) | Step::Streams(steps) => keys(steps),
        Step::Single(_) | Step::Tail(_) | Step::Id(_) | Step::ExpectList => Vec::new(),
    };
    steps.iter().flat_map(of_step).collect()
}

/// Whether its keys have a TTL afterwards, or are gone, even if they had none.
fn sets_ttl(layout: &Layout<'_>) -> bool {
    match layout.command.name {
        "DEL" | "UNLINK" | "GETDEL" | "SETEX" | "PSETEX" => true,
        "EXPIRE" | "PEXPIRE" | "EXPIREAT" | "PEXPIREAT" => !layout.has_option(1, &["XX", "GT"]),
        "GETEX" => layout.has_option(0, &EXPIRIES),
        "SET" => layout.has_option(1, &EXPIRIES) && !layout.has_option(1, &["NX", "IFEQ", "IFNE"]),
        _ => false,
    }
}

const EXPIRIES: [&str; 4] = ["EX", "PX", "EXAT", "PXAT"];

/// Whether it is a SET with a TTL, or with an option that is not written out and so may be one.
fn may_keep_ttl(layout: &Layout<'_>) -> bool {
    let options = layout.values().skip(1).filter(|option| !syntax::is_literal(option));
    let is_operand = |option| layout.checked.iter().any(|&(checked, _)| std::ptr::eq(checked, option));
    layout.command.name == "SET"
        && (layout.has_option(1, &EXPIRIES)
            || layout.has_option(1, &["KEEPTTL"])
            || options.into_iter().any(|option| !is_operand(option)))
}
