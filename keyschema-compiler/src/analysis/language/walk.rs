//! Steps through a sequence of automata, a byte at a time.

use std::sync::Arc;

use super::{
    ByteSet, Nfa,
    nfa::{END, Node, START},
};

/// The automata of a pattern's pieces, in order.
#[derive(Clone)]
pub(super) struct Walk(pub Vec<Arc<Nfa>>);

/// A position in a walk, about to read a byte of the piece at index `piece`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cursor {
    pub piece: u32,
    node: Node,
    /// How many bytes of this piece have been read. Capped at `min_len` when neither `max_len` nor a reserved
    /// word needs the count, to keep the number of cursors finite.
    len: u32,
    /// The index range of the reserved words that start with the bytes read.
    words: (u32, u32),
}

impl Walk {
    pub fn starts(&self) -> Vec<Cursor> {
        self.piece_starts(0).collect()
    }

    pub fn is_done(&self, cursor: &Cursor) -> bool {
        cursor.piece as usize == self.0.len()
    }

    /// The start of piece `first`, and of each later one that empty values can reach.
    fn piece_starts(&self, first: usize) -> impl Iterator<Item = Cursor> {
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
        for (allowed, words) in word_branches(nfa, cursor) {
            let spells_word = words.0 < words.1 && nfa.reserved[words.0 as usize].len() == len as usize;
            for &(bytes, node) in &nfa.edges[cursor.node as usize] {
                let bytes = bytes & allowed;
                if bytes.is_empty() {
                    continue;
                }
                if node != END {
                    let needs_exact_len = nfa.max_len.is_some() || words.0 < words.1;
                    let len = if needs_exact_len { len } else { len.min(nfa.min_len) };
                    moves.push((bytes, Cursor { piece: cursor.piece, node, len, words }));
                } else if len >= nfa.min_len && !spells_word {
                    moves.extend(self.piece_starts(cursor.piece as usize + 1).map(|next| (bytes, next)));
                }
            }
        }
        moves
    }

    /// Separates the length read from the cursor, where it matters only for `max_len`. Of two otherwise equal
    /// cursors, the shorter accepts all that the longer does, so a search can skip the longer.
    pub fn without_length(&self, cursor: &Cursor) -> (Cursor, u32) {
        match self.0.get(cursor.piece as usize) {
            Some(nfa) if cursor.words.0 == cursor.words.1 => {
                (Cursor { len: cursor.len.min(nfa.min_len), ..*cursor }, cursor.len)
            }
            _ => (*cursor, 0),
        }
    }
}

/// Groups the next byte by which reserved words it continues: the bytes that continue none, then each byte
/// that does, with the index range of its words.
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
