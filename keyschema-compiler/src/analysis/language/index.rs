//! A trie of patterns, which finds the few that can share a key without comparing all pairs.
//!
//! The trie approximates a field as "any bytes of its alphabet", so it may return too many patterns but never
//! too few. Callers follow up with an exact check.

use std::collections::{BTreeSet, HashSet};

use super::{Budget, ByteSet, Exhausted};
use crate::model::{Atom, FieldId, FieldKind};

type NodeId = u32;

const ROOT: NodeId = 0;

/// Kept small, because there may be millions and most are just one literal byte. The rest is in [`Details`].
#[derive(Default)]
struct Node {
    byte: u8,
    /// The head of a list of literal children, linked by `sibling` and ended by `ROOT`.
    first_literal: NodeId,
    sibling: NodeId,
    /// An index into `Index::details`. Index 0 is an empty entry shared by all plain literal nodes.
    details: u32,
}

#[derive(Default)]
struct Details {
    /// The children that are fields.
    fields: Vec<NodeId>,
    /// For a field node: the bytes that enter the node and loop on it.
    alphabet: ByteSet,
    /// For a field node: whether the value may be empty, so that the node can be entered without a byte.
    optional: bool,
    /// The patterns that end here.
    entries: Vec<usize>,
}

pub(crate) struct Index {
    nodes: Vec<Node>,
    details: Vec<Details>,
}

/// An enum field is expanded into its literal values, which is more exact than its alphabet. These limits on
/// the expansions of one pattern and on a value's length keep the trie small.
const MAX_EXPANSIONS: usize = 16;
const MAX_EXPANDED_VALUE_BYTES: usize = 64;

impl Index {
    pub fn new() -> Self {
        Self { nodes: vec![Node::default()], details: vec![Details::default()] }
    }

    /// Adds `pattern` under the caller's number `entry`. `field` gives a field's kind and alphabet.
    pub fn insert<'k>(
        &mut self,
        pattern: &[Atom],
        entry: usize,
        field: impl Fn(FieldId) -> (&'k FieldKind, ByteSet),
    ) {
        let mut ends = vec![ROOT];
        for &atom in pattern {
            match atom {
                Atom::Byte(byte) => ends.iter_mut().for_each(|end| *end = self.add_literal(*end, byte)),
                Atom::Field(id) => match field(id) {
                    (FieldKind::Enum { values }, _)
                        if ends.len() * values.len() <= MAX_EXPANSIONS
                            && values.iter().all(|value| value.len() <= MAX_EXPANDED_VALUE_BYTES) =>
                    {
                        let expansions =
                            ends.iter().flat_map(|&end| values.iter().map(move |value| (end, value)));
                        ends = expansions
                            .map(|(end, value)| {
                                value.bytes().fold(end, |node, byte| self.add_literal(node, byte))
                            })
                            .collect();
                    }
                    (kind, alphabet) => {
                        let optional = kind.may_be_empty();
                        ends.iter_mut().for_each(|end| *end = self.add_field(*end, alphabet, optional));
                    }
                },
            }
        }
        for end in ends {
            self.details_mut(end).entries.push(entry);
        }
    }

    fn details(&self, id: NodeId) -> &Details {
        &self.details[self.nodes[id as usize].details as usize]
    }

    fn details_mut(&mut self, id: NodeId) -> &mut Details {
        let index = &mut self.nodes[id as usize].details;
        if *index == 0 {
            *index = self.details.len() as u32;
            self.details.push(Details::default());
        }
        &mut self.details[*index as usize]
    }

    fn literals(&self, id: NodeId) -> impl Iterator<Item = (u8, NodeId)> {
        let children = std::iter::successors(Some(self.nodes[id as usize].first_literal), |&child| {
            Some(self.nodes[child as usize].sibling)
        });
        children.take_while(|&child| child != ROOT).map(|child| (self.nodes[child as usize].byte, child))
    }

    fn child(&self, id: NodeId, byte: u8) -> Option<NodeId> {
        self.literals(id).find(|&(known, _)| known == byte).map(|(_, child)| child)
    }

    fn add_literal(&mut self, parent: NodeId, byte: u8) -> NodeId {
        self.child(parent, byte).unwrap_or_else(|| {
            let child = self.nodes.len() as NodeId;
            let sibling = std::mem::replace(&mut self.nodes[parent as usize].first_literal, child);
            self.nodes.push(Node { byte, sibling, ..Node::default() });
            child
        })
    }

    fn add_field(&mut self, parent: NodeId, alphabet: ByteSet, optional: bool) -> NodeId {
        let is_same = |&&child: &&NodeId| {
            self.details(child).alphabet == alphabet && self.details(child).optional == optional
        };
        if let Some(&child) = self.details(parent).fields.iter().find(is_same) {
            return child;
        }
        let child = self.nodes.len() as NodeId;
        self.nodes.push(Node::default());
        *self.details_mut(child) = Details { alphabet, optional, ..Details::default() };
        self.details_mut(parent).fields.push(child);
        child
    }

    /// The field nodes that one byte can lead to from `id`, itself included.
    fn field_moves(&self, id: NodeId) -> impl Iterator<Item = (ByteSet, NodeId)> {
        let own = (!self.details(id).alphabet.is_empty()).then_some(id);
        own.into_iter()
            .chain(self.details(id).fields.iter().copied())
            .map(|next| (self.details(next).alphabet, next))
    }

    fn optional_fields(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.details(id).fields.iter().copied().filter(|&child| self.details(child).optional)
    }

    /// The pairs of entries that may share a key, the lower first.
    pub fn overlaps(&self, budget: &mut Budget) -> Result<BTreeSet<(usize, usize)>, Exhausted> {
        // Follows two paths through the trie on the same bytes. Both start at the same node, one where they
        // can diverge: at a field, or where several patterns end.
        let can_diverge =
            |node: &Details| !node.fields.is_empty() || !node.alphabet.is_empty() || node.entries.len() > 1;
        let mut pending: Vec<_> = (0..self.nodes.len() as NodeId)
            .filter(|&id| can_diverge(self.details(id)))
            .map(|id| (id, id))
            .collect();
        let (mut seen, mut overlaps) = (HashSet::new(), BTreeSet::new());
        while let Some((a, b)) = pending.pop() {
            let (first, second) = (self.details(a), self.details(b));
            budget.spend(
                first.entries.len() * second.entries.len() + first.fields.len() * second.fields.len(),
            )?;
            for &entry in &first.entries {
                for &other in &second.entries {
                    if entry != other {
                        overlaps.insert((entry.min(other), entry.max(other)));
                    }
                }
            }
            let mut tries = 0;
            let mut visit = |a: NodeId, b: NodeId| {
                tries += usize::from(a != b);
                if a != b && seen.insert((a.min(b), a.max(b))) {
                    pending.push((a, b));
                }
            };
            for (byte, next) in self.literals(a) {
                if let Some(b_next) = self.child(b, byte) {
                    visit(next, b_next);
                }
            }
            for (a, b) in [(a, b), (b, a)] {
                for skipped in self.optional_fields(a) {
                    visit(skipped, b);
                }
                for (alphabet, next) in self.field_moves(a) {
                    for (byte, b_next) in self.literals(b) {
                        if alphabet.contains(byte) {
                            visit(next, b_next);
                        }
                    }
                    for (b_alphabet, b_next) in self.field_moves(b) {
                        if !(alphabet & b_alphabet).is_empty() {
                            visit(next, b_next);
                        }
                    }
                }
            }
            budget.spend(tries)?;
        }
        Ok(overlaps)
    }

    /// The entries that may produce `key`, in order.
    #[cfg(feature = "reports")]
    pub fn candidates(&self, key: &[u8]) -> Vec<usize> {
        let (mut current, mut following) = (Vec::new(), Vec::new());
        self.enter(ROOT, &mut current);
        for &byte in key {
            // This runs for every byte of every key on a server, and most bytes lead from one node to one other.
            if let [only] = &mut current[..] {
                let (mut count, mut next) = (0, ROOT);
                self.step(*only, byte, |node| (count, next) = (count + 1, node));
                if count == 1 && self.optional_fields(next).next().is_none() {
                    *only = next;
                    continue;
                }
            }
            for &id in &current {
                self.step(id, byte, |node| self.enter(node, &mut following));
            }
            if following.is_empty() {
                return Vec::new();
            }
            std::mem::swap(&mut current, &mut following);
            following.clear();
        }
        let mut entries: Vec<_> = current.iter().flat_map(|&id| &self.details(id).entries).copied().collect();
        entries.sort_unstable();
        entries
    }

    /// Calls `visit` with each node that `byte` leads to from `id`.
    #[cfg(feature = "reports")]
    fn step(&self, id: NodeId, byte: u8, mut visit: impl FnMut(NodeId)) {
        let details = self.details(id);
        if details.alphabet.contains(byte) {
            visit(id);
        }
        for &field in &details.fields {
            if self.details(field).alphabet.contains(byte) {
                visit(field);
            }
        }
        if let Some(child) = self.child(id, byte) {
            visit(child);
        }
    }

    /// Adds `node` to `nodes`, and each node that it leads to without a byte.
    #[cfg(feature = "reports")]
    #[inline]
    fn enter(&self, node: NodeId, nodes: &mut Vec<NodeId>) {
        if nodes.contains(&node) {
            return;
        }
        let mut next = nodes.len();
        nodes.push(node);
        while let Some(&added) = nodes.get(next) {
            for skipped in self.optional_fields(added) {
                if !nodes.contains(&skipped) {
                    nodes.push(skipped);
                }
            }
            next += 1;
        }
    }
}
