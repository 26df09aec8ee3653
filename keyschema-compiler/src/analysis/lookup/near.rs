//! The families that an undeclared key comes closest to, and where it leaves each.

use std::{cmp::Reverse, collections::BTreeSet};

use super::Lookup;
use crate::{analysis::matcher::Form, model::Piece, text::show};

const MAX_FAMILIES: usize = 3;
/// The work grows with the square of a key's length.
const MAX_KEY_BYTES: usize = 1024;

/// A family that a key is not in.
#[derive(serde::Serialize)]
#[allow(missing_docs)]
pub struct Near<'a> {
    pub family: &'a str,
    pub pattern: String,
    /// How many of the key's bytes follow the pattern.
    pub at: usize,
    /// What the pattern has there, in words.
    pub expected: String,
}

impl<'a> Lookup<'a> {
    pub(super) fn nearest(&self, key: &[u8]) -> Vec<Near<'a>> {
        let forms = self.matcher.forms.iter().filter(|_| key.len() <= MAX_KEY_BYTES);
        let mut close =
            Vec::from_iter(forms.filter_map(|form| Some((distance(form, key)?, departure(form, key), form))));
        close.sort_by_key(|(distance, (at, _), _)| (*distance, Reverse(*at)));
        let mut seen = BTreeSet::new();
        let once = close.into_iter().filter(|(.., form)| seen.insert(form.family)).take(MAX_FAMILIES);
        once.map(|(_, (at, expected), form)| Near {
            family: self.family(form).name(),
            pattern: self.pattern(form),
            at,
            expected,
        })
        .collect()
    }
}

fn ends_a_value(form: &Form<'_>, byte: u8) -> bool {
    byte == b'{' || byte == b'}' || (byte.is_ascii() && char::from(byte) == form.schema.separator)
}

/// How many bytes must be added, dropped or changed for `key` to have the pattern's text, if that is at most half of the
/// text. A field stands for any bytes up to a separator or a brace.
fn distance(form: &Form<'_>, key: &[u8]) -> Option<usize> {
    let (mut costs, mut text_length) = (Vec::from_iter(0..=key.len()), 0);
    for piece in &form.pieces {
        match piece {
            Piece::Field(_) => {
                for (at, &byte) in key.iter().enumerate() {
                    costs[at + 1] = costs[at + 1].min(costs[at] + usize::from(ends_a_value(form, byte)));
                }
            }
            Piece::Text(text) => {
                text_length += text.len();
                for &wanted in text {
                    let mut diagonal = costs[0];
                    costs[0] += 1;
                    for (at, &byte) in key.iter().enumerate() {
                        let cost =
                            (diagonal + usize::from(byte != wanted)).min(costs[at].min(costs[at + 1]) + 1);
                        diagonal = std::mem::replace(&mut costs[at + 1], cost);
                    }
                }
            }
        }
    }
    Some(costs[key.len()]).filter(|distance| 2 * distance <= text_length)
}

/// The furthest place up to which `key` follows the pattern, and what the pattern has there.
fn departure(form: &Form<'_>, key: &[u8]) -> (usize, String) {
    let (mut starts, mut furthest) = (BTreeSet::from([0]), (0, String::new()));
    let mut leaves =
        |at, expected| furthest = if at >= furthest.0 { (at, expected) } else { furthest.clone() };
    for (place, piece) in form.pieces.iter().enumerate() {
        let mut ends = BTreeSet::new();
        for start in starts {
            match piece {
                Piece::Text(text) => {
                    match text.iter().zip(&key[start..]).take_while(|(wanted, byte)| wanted == byte).count() {
                        all if all == text.len() => _ = ends.insert(start + all),
                        some => leaves(start + some, format!("`{}`", show(&text[some..]))),
                    }
                }
                Piece::Field(id) => {
                    // So that `007` is a wrong number, and not `0` with something after it.
                    let may_end = |end: usize| match (key.get(end), form.pieces.get(place + 1)) {
                        (None, _) | (_, Some(Piece::Field(_))) => true,
                        (Some(&byte), next) => {
                            ends_a_value(form, byte)
                                || matches!(next, Some(Piece::Text(text)) if text[0] == byte)
                        }
                    };
                    let field = &form.schema[*id];
                    let fitting = Vec::from_iter(
                        (start..=key.len())
                            .filter(|&end| may_end(end) && field.kind.format().accepts(&key[start..end])),
                    );
                    if fitting.is_empty() {
                        leaves(
                            start,
                            format!("a value of <{}> ({})", field.name.value, field.declared.name()),
                        );
                    }
                    ends.extend(fitting);
                }
            }
        }
        starts = ends;
    }
    if let Some(&end) = starts.last() {
        leaves(
            end,
            if end == key.len() { "one value for a field that stands twice" } else { "the end" }.to_owned(),
        );
    }
    furthest
}
