//! Groups the lines of an application's log that report CROSSSLOT.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::shapes::{Kind, mask};

const MOST_SHAPES: usize = 10_000;
/// How much of a line is kept on each side of the word.
const CONTEXT: usize = 200;

#[derive(Default)]
pub struct Logs {
    counts: BTreeMap<Vec<u8>, u64>,
}

#[derive(Serialize)]
pub struct LogShape {
    pub shape: String,
    pub count: u64,
    pub share: f64,
}

impl Logs {
    /// Counts `line` if it reports CROSSSLOT, and tells whether it does.
    pub fn add(&mut self, line: &[u8]) -> bool {
        let Some(at) = memchr::memmem::find(line, b"CROSSSLOT") else { return false };
        // Cut after masking, so that the lengths of ids do not move the cuts.
        let near =
            String::from_utf8_lossy(&line[at.saturating_sub(8 * CONTEXT)..line.len().min(at + 8 * CONTEXT)]);
        let mut masked = Vec::new();
        mask::mask(near.as_bytes(), &mut masked);
        let mut shape = Vec::new();
        // In a log, what is left with a digit is a time, a duration or a request id.
        let is_wordy = |byte: &u8| byte.is_ascii_alphanumeric() || Kind::of_marker(*byte).is_some();
        for run in masked.chunk_by(|one, next| is_wordy(one) == is_wordy(next)) {
            let is_number =
                run.iter().any(u8::is_ascii_digit) || run == [Kind::Hash as u8] || run == [Kind::Token as u8];
            shape.extend(if is_number { &[Kind::Id as u8] } else { run });
        }
        shape.dedup_by(|one, next| *one == b' ' && *next == b' ');
        let at = memchr::memmem::find(&shape, b"CROSSSLOT").unwrap_or(0);
        let mut shape = shape[at.saturating_sub(CONTEXT)..shape.len().min(at + CONTEXT)].to_vec();
        if self.counts.len() >= MOST_SHAPES && !self.counts.contains_key(&shape) {
            shape = b"(lines of further shapes)".to_vec();
        }
        *self.counts.entry(shape).or_default() += 1;
        true
    }

    /// The most frequent first.
    pub fn ranked(&self) -> Vec<LogShape> {
        let total: u64 = self.counts.values().sum();
        let mut shapes: Vec<_> = self
            .counts
            .iter()
            .map(|(shape, &count)| LogShape {
                shape: mask::spell(shape),
                count,
                share: count as f64 / total as f64,
            })
            .collect();
        shapes.sort_by_key(|shape| std::cmp::Reverse(shape.count));
        shapes
    }
}
