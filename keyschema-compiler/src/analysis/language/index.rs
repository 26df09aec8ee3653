//! A trie of patterns, which finds the few that can share a key without comparing all pairs.
//!
//! A field stands in it as "any bytes of its alphabet", so the trie may name too many patterns but
//! never too few. An exact check follows.

use std::collections::{BTreeSet, HashSet};

use super::{Budget, ByteSet, Exhausted};
use crate::model::{Atom, FieldId, FieldKind};

type NodeId = u32;

/// Most nodes are a byte of literal text and nothing else, and there may be millions.
#[derive(Default)]
struct Node {
    byte: u8,
    /// A list of its literal children, linked by `sibling`. The root, 0, ends it.
    first_literal: NodeId,
    sibling: NodeId,
    /// Its place in `details`, where the first is empty.
    details: u32,
}

#[derive(Default)]
struct Details {
    fields: Vec<NodeId>,
    /// For a field's node: its alphabet. It is entered on these bytes and can repeat them.
    alphabet: ByteSet,
    /// For a field's node: it can also be entered without a byte.
    optional: bool,
    /// The patterns that end here.
    entries: Vec<usize>,
}

pub(crate) struct Index {
    nodes: Vec<Node>,
    details: Vec<Details>,
}

/// Enums are spelt out, as long as a pattern has at most this many spellings.
const MAX_SPELLINGS: usize = 16;

impl Index {
    pub fn new() -> Self {
        Self { nodes: vec![Node::default()], details: vec![Details::default()] }
    }

    /// `field` gives a field's kind and alphabet.
    pub fn insert<'k>(
        &mut self,
        pattern: &[Atom],
        entry: usize,
        field: impl Fn(FieldId) -> (&'k FieldKind, ByteSet),
    ) {
        let mut ends = vec![0];
        for &atom in pattern {
            match atom {
                Atom::Byte(byte) => ends.iter_mut().for_each(|end| *end = self.literal(*end, byte)),
                Atom::Field(id) => match field(id) {
                    (FieldKind::Enum { values }, _)
                        if ends.len() * values.len() <= MAX_SPELLINGS
                            && values.iter().all(|value| value.len() <= 64) =>
                    {
                        let spellings =
                            ends.iter().flat_map(|&end| values.iter().map(move |value| (end, value)));
                        ends = spellings
                            .map(|(end, value)| {
                                value.bytes().fold(end, |node, byte| self.literal(node, byte))
                            })
                            .collect();
                    }
                    (kind, alphabet) => {
                        let optional = kind.may_be_empty();
                        ends.iter_mut().for_each(|end| *end = self.field(*end, alphabet, optional));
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
        let place = &mut self.nodes[id as usize].details;
        if *place == 0 {
            *place = self.details.len() as u32;
            self.details.push(Details::default());
        }
        &mut self.details[*place as usize]
    }

    fn literals(&self, id: NodeId) -> impl Iterator<Item = (u8, NodeId)> {
        let children = std::iter::successors(Some(self.nodes[id as usize].first_literal), |&child| {
            Some(self.nodes[child as usize].sibling)
        });
        children.take_while(|&child| child != 0).map(|child| (self.nodes[child as usize].byte, child))
    }

    fn child(&self, id: NodeId, byte: u8) -> Option<NodeId> {
        self.literals(id).find(|&(known, _)| known == byte).map(|(_, child)| child)
    }

    fn literal(&mut self, parent: NodeId, byte: u8) -> NodeId {
        self.child(parent, byte).unwrap_or_else(|| {
            let child = self.nodes.len() as NodeId;
            let sibling = std::mem::replace(&mut self.nodes[parent as usize].first_literal, child);
            self.nodes.push(Node { byte, sibling, ..Node::default() });
            child
        })
    }

    fn field(&mut self, parent: NodeId, alphabet: ByteSet, optional: bool) -> NodeId {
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
    fn wild_moves(&self, id: NodeId) -> impl Iterator<Item = (ByteSet, NodeId)> {
        let own = (!self.details(id).alphabet.is_empty()).then_some(id);
        own.into_iter()
            .chain(self.details(id).fields.iter().copied())
            .map(|to| (self.details(to).alphabet, to))
    }

    fn skips(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.details(id).fields.iter().copied().filter(|&child| self.details(child).optional)
    }

    /// The pairs of entries that may share a key, the lower first.
    pub fn overlaps(&self, budget: &mut Budget) -> Result<BTreeSet<(usize, usize)>, Exhausted> {
        // Each node is trivially reached together with itself, and two walks part only at a field.
        let can_part =
            |node: &Details| !node.fields.is_empty() || !node.alphabet.is_empty() || node.entries.len() > 1;
        let mut pending: Vec<_> = (0..self.nodes.len() as NodeId)
            .filter(|&id| can_part(self.details(id)))
            .map(|id| (id, id))
            .collect();
        let (mut seen, mut overlaps) = (HashSet::new(), BTreeSet::new());
        while let Some((a, b)) = pending.pop() {
            let (first, second) = (self.details(a), self.details(b));
            budget.spend(
                first.entries.len() * second.entries.len() + first.fields.len() * second.fields.len(),
            )?;
            for &one in &first.entries {
                overlaps.extend(
                    second
                        .entries
                        .iter()
                        .filter(|&&other| other != one)
                        .map(|&other| (one.min(other), one.max(other))),
                );
            }
            let mut tries = 0;
            let mut reach = |a: NodeId, b: NodeId| {
                tries += usize::from(a != b);
                if a != b && seen.insert((a.min(b), a.max(b))) {
                    pending.push((a, b));
                }
            };
            for (byte, to) in self.literals(a) {
                self.child(b, byte).into_iter().for_each(|other| reach(to, other));
            }
            for (a, b) in [(a, b), (b, a)] {
                self.skips(a).for_each(|skipped| reach(skipped, b));
                for (alphabet, to) in self.wild_moves(a) {
                    self.literals(b)
                        .filter(|&(byte, _)| alphabet.contains(byte))
                        .for_each(|(_, other)| reach(to, other));
                    self.wild_moves(b)
                        .filter(|&(others, _)| !(alphabet & others).is_empty())
                        .for_each(|(_, other)| reach(to, other));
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
        self.enter(0, &mut current);
        // This runs for each byte of each key of a server, and most bytes are literal text with one way on.
        let is_plain = |id: NodeId| self.nodes[id as usize].details == 0;
        for &byte in key {
            if let [only] = &mut current[..]
                && is_plain(*only)
                && let Some(child) = self.child(*only, byte).filter(|&child| is_plain(child))
            {
                *only = child;
                continue;
            }
            for &id in &current {
                let details = self.details(id);
                if details.alphabet.contains(byte) {
                    self.enter(id, &mut following);
                }
                for &field in &details.fields {
                    if self.details(field).alphabet.contains(byte) {
                        self.enter(field, &mut following);
                    }
                }
                if let Some(child) = self.child(id, byte) {
                    self.enter(child, &mut following);
                }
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
            for skipped in self.skips(added) {
                if !nodes.contains(&skipped) {
                    nodes.push(skipped);
                }
            }
            next += 1;
        }
    }
}
