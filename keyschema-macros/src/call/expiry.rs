//! Finds the writes that drop a key's TTL, where nothing later in the operation sets it again.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Expr, Pat};

use super::{
    layout::{Layout, Node, Step},
    syntax,
};

/// Keys by their spelling.
type Keys = BTreeSet<String>;

/// What the variables of `let`s and `for`s stand for.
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
    for (place, (node, aliases)) in nodes.iter().zip(scopes).enumerate().rev() {
        match node {
            Node::Command { layout, .. } => {
                let (sets_ttl, keys) = (sets_ttl(layout), keys(&layout.steps, &aliases));
                if let (true, [(_, from), (key, to)]) = (layout.copies_key(), &keys[..]) {
                    if safe.contains(to) {
                        safe.extend((layout.command.name != "COPY").then(|| from.clone()));
                    } else if !gets_ttl(&nodes[..place], from, &aliases) {
                        found.push(key);
                    }
                }
                for (index, (key, name)) in keys.into_iter().enumerate() {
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
            // A loop may have no turn, so it covers only the keys of an earlier loop over the same items.
            Node::For { pattern, over, body } => {
                let inside = block(body, safe.clone(), in_loop(pattern, over, &aliases), found);
                safe.extend(inside.into_iter().filter(|key| key.contains(&item_of(over, &aliases))));
            }
            Node::Script { .. } | Node::Read(..) | Node::Let(_) | Node::GiveUp(_) => {}
        }
    }
    safe
}

fn gets_ttl(earlier: &[Node<'_>], key: &str, aliases: &Aliases) -> bool {
    earlier.iter().any(|node| {
        matches!(node, Node::Command { layout, .. } if sets_ttl(layout) && keys(&layout.steps, aliases).iter().any(|(_, name)| name == key))
    })
}

/// `written` without its `&`s, and with what its variables stand for.
fn spelling(written: &impl ToTokens, aliases: &Aliases) -> String {
    let token = |token: TokenTree| match token {
        TokenTree::Group(group) if group.delimiter() == proc_macro2::Delimiter::None => {
            spelling(&group.stream(), aliases)
        }
        TokenTree::Group(group) => format!("({})", spelling(&group.stream(), aliases)),
        TokenTree::Punct(mark) if mark.as_char() == '&' => String::new(),
        other => aliases.get(&other.to_string()).cloned().unwrap_or_else(|| format!("{other} ")),
    };
    written.to_token_stream().into_iter().map(token).collect()
}

fn item_of(over: &Expr, aliases: &Aliases) -> String {
    format!("item of [{}]", spelling(over, aliases))
}

/// `aliases` with the variables of a loop, which are known by their place in its pattern.
fn in_loop(pattern: &Pat, over: &Expr, aliases: &Aliases) -> Aliases {
    fn names(tokens: TokenStream) -> Vec<String> {
        let of_token = |token| match token {
            TokenTree::Group(group) => names(group.stream()),
            TokenTree::Ident(name) => vec![name.to_string()],
            _ => Vec::new(),
        };
        tokens.into_iter().flat_map(of_token).collect()
    }
    let variables = names(pattern.to_token_stream()).into_iter().zip(0..);
    aliases
        .clone()
        .into_iter()
        .chain(variables.map(|(name, place)| (name, format!("{}.{place}", item_of(over, aliases)))))
        .collect()
}

/// Each key with its spelling.
fn keys<'a>(steps: &[Step<'a>], aliases: &Aliases) -> Vec<(&'a Expr, String)> {
    let of_step = |step: &Step<'a>| match step {
        Step::Key(key, _) => vec![(*key, spelling(key, aliases))],
        Step::For(each, steps) => keys(steps, &in_loop(&each.pat, &each.expr, aliases)),
        Step::Counted(steps) | Step::Streams(steps) => keys(steps, aliases),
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

/// Whether it is a SET or RESTORE with a TTL, or with an option that is not written out and so may be one.
fn may_keep_ttl(layout: &Layout<'_>) -> bool {
    if layout.command.name == "RESTORE" {
        return layout.values().next().is_none_or(|ttl| syntax::spelling(ttl) != "0");
    }
    let options = layout.values().skip(1).filter(|option| !syntax::is_literal(option));
    let is_operand = |option| layout.checked.iter().any(|&(checked, _)| std::ptr::eq(checked, option));
    layout.command.name == "SET"
        && (layout.has_option(1, &EXPIRIES)
            || layout.has_option(1, &["KEEPTTL"])
            || options.into_iter().any(|option| !is_operand(option)))
}
