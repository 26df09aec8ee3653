//! Steps through a sequence of automata, a byte at a time.

use std::sync::Arc;

use super::{
    ByteSet, Nfa,
    nfa::{END, Node, START},
};

/// The automata of a pattern's pieces, in order.
#[derive(Clone)]
pub(super) struct Walk(pub Vec<Arc<Nfa>>);

/// A place in a walk, about to read a byte of the piece `piece`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cursor {
    pub piece: u32,
    node: Node,
    /// The bytes of this piece so far, counted only as far as anything depends on them.
    len: u32,
    /// The range of reserved words that start with those bytes.
    words: (u32, u32),
}

impl Walk {
    pub fn starts(&self) -> Vec<Cursor> {
        self.entries(0).collect()
    }

    pub fn is_done(&self, cursor: &Cursor) -> bool {
        cursor.piece as usize == self.0.len()
    }

    /// The start of piece `first`, and of each later one that empty values can reach.
    fn entries(&self, first: usize) -> impl Iterator<Item = Cursor> {
        let skippable = self.0[first..].iter().take_while(|nfa| nfa.may_be_empty).count();
        (first..=first + skippable).map(|piece| {
            let words = self.0.get(piece).map_or(0, |nfa| nfa.reserved.len() as u32);
            Cursor { piece: piece as u32, node: START, len: 0, words: (0, words) }
        })
    }

    pub fn moves(&self, cursor: &Cursor) -> Vec<(ByteSet, Cursor)> {
        let mut moves = Vec::new();
        let Some(nfa) =
            self.0.get(cursor.piece as usize).filter(|nfa| nfa.max_len.is_none_or(|max| cursor.len < max))
        else {
            return moves;
        };
        let len = cursor.len + 1;
        for (following, words) in word_branches(nfa, cursor) {
            let spells_word = words.0 < words.1 && nfa.reserved[words.0 as usize].len() == len as usize;
            for &(bytes, node) in &nfa.edges[cursor.node as usize] {
                let bytes = bytes & following;
                if bytes.is_empty() {
                    continue;
                }
                if node != END {
                    let counts = nfa.max_len.is_some() || words.0 < words.1;
                    let len = if counts { len } else { len.min(nfa.min_len) };
                    moves.push((bytes, Cursor { piece: cursor.piece, node, len, words }));
                } else if len >= nfa.min_len && !spells_word {
                    moves.extend(self.entries(cursor.piece as usize + 1).map(|next| (bytes, next)));
                }
            }
        }
        moves
    }

    /// Splits off what only counts towards `max_len`. Of two cursors that are otherwise equal, the
    /// one that has used less can do all that the other can.
    pub fn split_use(&self, cursor: &Cursor) -> (Cursor, u32) {
        match self.0.get(cursor.piece as usize) {
            Some(nfa) if cursor.words.0 == cursor.words.1 => {
                (Cursor { len: cursor.len.min(nfa.min_len), ..*cursor }, cursor.len)
            }
            _ => (*cursor, 0),
        }
    }
}

/// For each next byte of a reserved word, the words that go on with it; then all other bytes.
fn word_branches(nfa: &Nfa, cursor: &Cursor) -> Vec<(ByteSet, (u32, u32))> {
    let (mut branches, mut others) = (Vec::new(), ByteSet::ALL);
    let (mut first, depth) = (cursor.words.0, cursor.len as usize);
    while first < cursor.words.1 {
        let words = &nfa.reserved[first as usize..cursor.words.1 as usize];
        let next = words[0].get(depth);
        let end = first + words.partition_point(|word| word.get(depth) == next) as u32;
        if let Some(&byte) = next {
            branches.push((ByteSet::one(byte), (first, end)));
            others = others & !ByteSet::one(byte);
        }
        first = end;
    }
    // First, so that examples stay clear of reserved words where they can.
    branches.insert(0, (others, (0, 0)));
    branches
}
