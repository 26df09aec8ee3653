//! An automaton for exactly the byte strings that one field can put in a key.

use std::{cmp::Ordering, collections::BTreeMap, net::Ipv6Addr};

use utf8_ranges::Utf8Sequences;

use super::ByteSet;
use crate::model::{Chars, FieldKind, Integer};

pub(crate) type Node = u32;

/// A value is a path from `START` to `END`, or the empty string if `may_be_empty`. Its length must also be
/// within `min_len..=max_len`, and it must not be in `reserved`.
#[derive(Clone, Debug)]
pub(crate) struct Nfa {
    pub edges: Vec<Vec<(ByteSet, Node)>>,
    pub may_be_empty: bool,
    pub min_len: u32,
    pub max_len: Option<u32>,
    /// Words excluded from the language, sorted.
    pub reserved: Vec<Vec<u8>>,
}

pub(crate) const START: Node = 0;
pub(crate) const END: Node = 1;

impl Nfa {
    fn new(may_be_empty: bool) -> Self {
        Self { edges: vec![Vec::new(); 2], may_be_empty, min_len: 0, max_len: None, reserved: Vec::new() }
    }

    pub fn literal(text: &[u8]) -> Self {
        let mut nfa = Self::new(text.is_empty());
        nfa.add_text(START, text, END);
        nfa
    }

    pub fn of(kind: &FieldKind) -> Self {
        let mut nfa = Self::new(kind.may_be_empty());
        match kind {
            &FieldKind::Integer(Integer { max, signed, pad }) => {
                nfa.add_number(START, max, pad, true, END);
                if signed {
                    let digits = nfa.add_node();
                    nfa.add_text(START, b"-", digits);
                    nfa.add_number(digits, max + 1, 0, false, END);
                }
            }
            FieldKind::Uuid => {
                let bytes_at = |index| ByteSet::of(if UUID_HYPHENS.contains(&index) { b"-" } else { HEX });
                nfa.add_chain(START, &(0..UUID_LEN).map(bytes_at).collect::<Vec<_>>(), END);
            }
            FieldKind::Ip => {
                nfa.add_ipv4(START);
                let mapped = nfa.add_node();
                nfa.add_text(START, b"::ffff:", mapped);
                nfa.add_ipv4(mapped);
                nfa.add_ipv6(
                    START,
                    &ipv6_templates().iter().map(String::as_bytes).collect::<Vec<_>>(),
                    &mut BTreeMap::new(),
                );
            }
            FieldKind::Enum { values } => nfa.add_words(values.iter().map(|value| value.as_bytes())),
            FieldKind::Str(field) => {
                nfa.add_repetition(|nfa, from, to| nfa.add_character(from, &field.chars, to));
                (nfa.min_len, nfa.max_len) = (field.min_len, field.max_len);
                nfa.reserve(field.reserved.iter().map(|word| word.as_bytes()));
            }
            &FieldKind::Escaped { separator } => {
                let special = [b'%', b'{', b'}', separator];
                let plain = Chars::new(&special.map(|byte| (byte.into(), byte.into())), true);
                nfa.add_text(START, b"%", END);
                nfa.add_repetition(|nfa, from, to| {
                    nfa.add_character(from, &plain, to);
                    special.iter().for_each(|byte| nfa.add_text(from, format!("%{byte:02X}").as_bytes(), to));
                });
            }
            FieldKind::Raw => nfa.add_repetition(|nfa, from, to| nfa.add_edge(from, ByteSet::ALL, to)),
        }
        nfa
    }

    /// Takes `words` out of the language.
    pub fn reserve<'a>(&mut self, words: impl IntoIterator<Item = &'a [u8]>) {
        self.reserved.extend(words.into_iter().map(<[u8]>::to_vec));
        self.reserved.sort();
        self.reserved.dedup();
        self.may_be_empty &= !self.reserved.first().is_some_and(Vec::is_empty);
    }

    fn add_node(&mut self) -> Node {
        self.edges.push(Vec::new());
        self.edges.len() as Node - 1
    }

    fn add_edge(&mut self, from: Node, bytes: ByteSet, to: Node) {
        let edges = &mut self.edges[from as usize];
        match edges.iter_mut().find(|(_, known)| *known == to) {
            Some((known, _)) => *known = *known | bytes,
            None => edges.push((bytes, to)),
        }
    }

    fn add_chain(&mut self, mut from: Node, sets: &[ByteSet], to: Node) {
        for (index, &set) in sets.iter().enumerate() {
            let next = if index + 1 == sets.len() { to } else { self.add_node() };
            self.add_edge(from, set, next);
            from = next;
        }
    }

    fn add_text(&mut self, from: Node, text: &[u8], to: Node) {
        self.add_chain(from, &text.iter().map(|&byte| ByteSet::one(byte)).collect::<Vec<_>>(), to);
    }

    /// Adds `words` as a trie, so that a large enum does not multiply the states of a search.
    fn add_words<'a>(&mut self, words: impl Iterator<Item = &'a [u8]>) {
        let mut children = BTreeMap::new();
        for (&last, stem) in words.filter_map(<[u8]>::split_last) {
            let node = stem.iter().fold(START, |from, &byte| {
                *children.entry((from, byte)).or_insert_with(|| {
                    let child = self.add_node();
                    self.add_edge(from, ByteSet::one(byte), child);
                    child
                })
            });
            self.add_edge(node, ByteSet::one(last), END);
        }
    }

    /// Accepts one or more repetitions of the paths that `unit` adds between two nodes.
    fn add_repetition(&mut self, unit: impl Fn(&mut Self, Node, Node)) {
        let hub = self.add_node();
        unit(self, hub, hub);
        for edges in &mut self.edges {
            let closing = edges.iter().find(|&&(_, to)| to == hub).map(|&(bytes, _)| (bytes, END));
            edges.extend(closing);
        }
        let first_steps = self.edges[hub as usize].clone();
        self.edges[START as usize].extend(first_steps);
    }

    fn add_character(&mut self, from: Node, chars: &Chars, to: Node) {
        self.add_edge(from, ByteSet::ascii(chars.ascii), to);
        for sequence in chars.beyond_ascii.iter().flat_map(|&(first, last)| Utf8Sequences::new(first, last)) {
            let sets: Vec<_> =
                sequence.as_slice().iter().map(|range| ByteSet::range(range.start..=range.end)).collect();
            self.add_chain(from, &sets, to);
        }
    }

    /// Decimal numbers up to `max`, with leading zeros only to fill `pad` digits.
    fn add_number(&mut self, from: Node, max: u128, pad: usize, with_zero: bool, to: Node) {
        let width = pad.max(1);
        let limit = format!("{max:0width$}").into_bytes();
        // A state: how the digits so far compare with the limit's, and whether they began with 0.
        let mut states = BTreeMap::from([((Ordering::Equal, false), from)]);
        for (index, limit_digit) in limit.iter().enumerate() {
            let (len, mut next_states) = (index + 1, BTreeMap::new());
            for (&(order, has_leading_zero), &node) in &states {
                for digit in (b'0'..=b'9').filter(|&digit| with_zero || index > 0 || digit > b'0') {
                    let state = (
                        order.then(digit.cmp(limit_digit)),
                        has_leading_zero || (index == 0 && digit == b'0'),
                    );
                    if len >= width && (len < limit.len() || state.0 != Ordering::Greater) {
                        self.add_edge(node, ByteSet::one(digit), to);
                    }
                    if len < if state.1 { width } else { limit.len() } {
                        let next = *next_states.entry(state).or_insert_with(|| self.add_node());
                        self.add_edge(node, ByteSet::one(digit), next);
                    }
                }
            }
            states = next_states;
        }
    }

    fn add_ipv4(&mut self, mut from: Node) {
        for _ in 0..3 {
            let (dot, next) = (self.add_node(), self.add_node());
            self.add_number(from, 255, 0, true, dot);
            self.add_text(dot, b".", next);
            from = next;
        }
        self.add_number(from, 255, 0, true, END);
    }

    /// Adds the paths from `from` that spell `templates`. Equal sets of endings share their nodes.
    fn add_ipv6<'a>(
        &mut self,
        from: Node,
        templates: &[&'a [u8]],
        shared: &mut BTreeMap<Vec<&'a [u8]>, Node>,
    ) {
        for token in *b":01f" {
            let mut endings: Vec<_> =
                templates.iter().filter_map(|template| template.strip_prefix(&[token])).collect();
            let mut targets: Vec<_> =
                endings.iter().any(|ending| ending.is_empty()).then_some(END).into_iter().collect();
            endings.retain(|ending| !ending.is_empty());
            endings.sort();
            if !endings.is_empty() {
                targets.push(shared.get(&endings).copied().unwrap_or_else(|| {
                    let node = self.add_node();
                    self.add_ipv6(node, &endings, shared);
                    shared.insert(endings, node);
                    node
                }));
            }
            for to in targets {
                match token {
                    b'1' => self.add_hex_group(from, true, to),
                    b'f' => self.add_hex_group(from, false, to),
                    literal => self.add_text(from, &[literal], to),
                }
            }
        }
    }

    /// One to four hex digits, not starting with 0. `ffff` is accepted only if `with_ffff`.
    fn add_hex_group(&mut self, from: Node, with_ffff: bool, to: Node) {
        let (any, f) = (ByteSet::of(HEX), ByteSet::one(b'f'));
        let first = ByteSet::of(&HEX[1..]);
        (0..3).for_each(|more| self.add_chain(from, &[&[first], &[any; 2][..more]].concat(), to));
        if with_ffff {
            return self.add_chain(from, &[first, any, any, any], to);
        }
        for first_non_f in 0..4 {
            let set = |at: usize| match at.cmp(&first_non_f) {
                Ordering::Less => f,
                Ordering::Equal => (if at == 0 { first } else { any }) & !f,
                Ordering::Greater => any,
            };
            self.add_chain(from, &[0, 1, 2, 3].map(set), to);
        }
    }
}

const HEX: &[u8] = b"0123456789abcdef";
const UUID_LEN: usize = 36;
const UUID_HYPHENS: [usize; 4] = [8, 13, 18, 23];

/// How IPv6 addresses display, for each choice of zero groups. `1` stands for a group that is not
/// zero, and `f` for one that is not `ffff` either, which would make the address a mapped IPv4.
fn ipv6_templates() -> Vec<String> {
    let template = |mask: u16| {
        let mut groups: [u16; 8] = std::array::from_fn(|index| mask >> index & 1);
        if groups[..6] == [0, 0, 0, 0, 0, 1] {
            groups[5] = 0xf;
        }
        Ipv6Addr::from(groups).to_string()
    };
    (0..256).map(template).collect()
}

#[cfg(test)]
mod tests {
    use std::{net::IpAddr, sync::Arc};

    use super::*;
    use crate::{
        analysis::language::walk::Walk,
        diagnostic::Source,
        lower::{Scripts, lower},
    };

    fn accepts(nfa: &Arc<Nfa>, value: &[u8]) -> bool {
        let walk = Walk(vec![Arc::clone(nfa)]);
        let ends = value.iter().fold(walk.starts(), |cursors, &byte| {
            let moves = cursors.iter().flat_map(|cursor| walk.moves(cursor));
            moves.filter(|(bytes, _)| bytes.contains(byte)).map(|(_, next)| next).collect()
        });
        ends.iter().any(|cursor| walk.is_done(cursor))
    }

    /// The runtime decides by encoding values, and knows nothing of these automata.
    #[test]
    fn automata_agree_with_the_runtime_near_real_values() {
        let schema = r#"[fields]
            a = "u8"
            b = "i8"
            c = "u64"
            d = "i128"
            e = { type = "u16", pad = 3 }
            f = { type = "u8", pad = 5 }
            g = "uuid"
            h = "ip"
            i = "escaped"
            j = { type = "enum", values = ["a", "ab", "b1"] }
            k = { type = "str", chars = "^é-ü:", min_len = 2, max_len = 4, not = ["ab", "abc"] }
            l = { type = "str", chars = "a-c一-龥", min_len = 0 }
            m = "raw""#;
        let (schema, errors) = lower(Source::new("s", schema), Scripts::Skip);
        let automata: Vec<_> = schema.fields.iter().map(|field| Arc::new(Nfa::of(&field.kind))).collect();
        assert!(errors.is_empty());
        let seeds = [
            "",
            "0",
            "99",
            "127",
            "-128",
            "255",
            "00255",
            "65535",
            "007",
            "%",
            "a%3A%25",
            "ab",
            "abc",
            "é",
            "ý",
            "中a",
            "18446744073709551615",
        ];
        let mut rng = fastrand::Rng::with_seed(2);
        let mut accepted = vec![0; schema.fields.len()];
        for _ in 0..6000 {
            let mut value = match rng.u8(..8) {
                0 | 1 => IpAddr::from([(); 8].map(|()| [0, 0, 0, 1, 0xffff, rng.u16(..)][rng.usize(..6)]))
                    .to_string(),
                2 => [
                    IpAddr::from(rng.u32(..).to_be_bytes()).to_string(),
                    "::ffff:1.2.3.4".into(),
                    "::ffff:1:2".into(),
                ][rng.usize(..3)]
                .clone(),
                3 => [i128::MIN.to_string(), "550e8400-e29b-41d4-a716-446655440000".into()][rng.usize(..2)]
                    .clone(),
                _ => seeds[rng.usize(..seeds.len())].to_owned(),
            }
            .into_bytes();
            for _ in 0..rng.usize(..3) {
                let at = rng.usize(..=value.len());
                let new = rng.choice(b"0123569abfA%:.-{\xc3".iter().copied()).filter(|_| rng.u8(..4) > 0);
                value.splice(at..(at + rng.usize(..2)).min(value.len()), new);
            }
            for ((field, nfa), accepted) in schema.fields.iter().zip(&automata).zip(&mut accepted) {
                let expected = field.kind.format().accepts(&value);
                assert_eq!(
                    accepts(nfa, &value),
                    expected,
                    "{} on {}",
                    field.name.value,
                    value.escape_ascii()
                );
                assert!(!expected || value.iter().all(|&byte| ByteSet::alphabet(&field.kind).contains(byte)));
                *accepted += usize::from(expected);
            }
        }
        assert!(accepted.iter().all(|&count| count > 50), "{accepted:?}");
    }
}
