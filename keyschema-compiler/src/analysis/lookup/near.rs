//! Finds the families most similar to an undeclared key, and where the key stops matching each.

use std::{cmp::Reverse, collections::BTreeSet};

use super::Lookup;
use crate::{analysis::matcher::Form, model::Piece, text::show};

const MAX_FAMILIES: usize = 3;
/// Longer keys get no suggestions, because the work grows with the square of the length.
const MAX_KEY_BYTES: usize = 1024;

/// A family that a key almost matches.
#[derive(serde::Serialize)]
#[allow(missing_docs)]
pub struct Near<'a> {
    pub family: &'a str,
    pub pattern: String,
    /// The byte offset at which the key stops matching the pattern.
    pub at: usize,
    /// A description of what the pattern expects at that offset.
    pub expected: String,
}

impl<'a> Lookup<'a> {
    pub(super) fn nearest(&self, key: &[u8]) -> Vec<Near<'a>> {
        let forms = self.matcher.forms.iter().filter(|_| key.len() <= MAX_KEY_BYTES);
        let mut close = Vec::from_iter(
            forms.filter_map(|form| Some((edit_distance(form, key)?, furthest_mismatch(form, key), form))),
        );
        close.sort_by_key(|(distance, (at, _), _)| (*distance, Reverse(*at)));
        let mut seen = BTreeSet::new();
        let best_per_family =
            close.into_iter().filter(|(.., form)| seen.insert(form.family)).take(MAX_FAMILIES);
        best_per_family
            .map(|(_, (at, expected), form)| Near {
                family: self.family(form).name(),
                pattern: self.pattern(form),
                at,
                expected,
            })
            .collect()
    }
}

fn is_delimiter(form: &Form<'_>, byte: u8) -> bool {
    byte == b'{' || byte == b'}' || (byte.is_ascii() && char::from(byte) == form.schema.separator)
}

/// The edit distance from `key` to the pattern, where a field matches any bytes but separators and braces.
/// `None` if the distance exceeds half the length of the pattern's literal text.
fn edit_distance(form: &Form<'_>, key: &[u8]) -> Option<usize> {
    let (mut costs, mut text_length) = (Vec::from_iter(0..=key.len()), 0);
    for piece in &form.pieces {
        match piece {
            Piece::Field(_) => {
                for (at, &byte) in key.iter().enumerate() {
                    costs[at + 1] = costs[at + 1].min(costs[at] + usize::from(is_delimiter(form, byte)));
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

/// The furthest offset up to which `key` matches the pattern, and what the pattern expects there.
fn furthest_mismatch(form: &Form<'_>, key: &[u8]) -> (usize, String) {
    let (mut starts, mut furthest) = (BTreeSet::from([0]), (0, String::new()));
    let mut record_mismatch = |at, expected| {
        if at >= furthest.0 {
            furthest = (at, expected);
        }
    };
    for (index, piece) in form.pieces.iter().enumerate() {
        let mut ends = BTreeSet::new();
        for start in starts {
            match piece {
                Piece::Text(text) => {
                    let matched =
                        text.iter().zip(&key[start..]).take_while(|(wanted, byte)| wanted == byte).count();
                    if matched == text.len() {
                        ends.insert(start + matched);
                    } else {
                        record_mismatch(start + matched, format!("`{}`", show(&text[matched..])));
                    }
                }
                Piece::Field(id) => {
                    // A value must end at a delimiter, so that `007` is reported as a bad number and not as
                    // `0` followed by extra text.
                    let may_end = |end: usize| match (key.get(end), form.pieces.get(index + 1)) {
                        (None, _) | (_, Some(Piece::Field(_))) => true,
                        (Some(&byte), next) => {
                            is_delimiter(form, byte)
                                || matches!(next, Some(Piece::Text(text)) if text[0] == byte)
                        }
                    };
                    let field = &form.schema[*id];
                    let valid_ends = Vec::from_iter(
                        (start..=key.len())
                            .filter(|&end| may_end(end) && field.kind.format().accepts(&key[start..end])),
                    );
                    if valid_ends.is_empty() {
                        record_mismatch(
                            start,
                            format!("a value of <{}> ({})", field.name.value, field.declared.name()),
                        );
                    }
                    ends.extend(valid_ends);
                }
            }
        }
        starts = ends;
    }
    if let Some(&end) = starts.last() {
        record_mismatch(
            end,
            if end == key.len() { "one value for a field that stands twice" } else { "the end" }.to_owned(),
        );
    }
    furthest
}
