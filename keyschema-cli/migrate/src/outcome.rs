//! What a run has done.

use serde::Serialize;

use super::problems::Problems;

#[derive(Default, Serialize)]
pub struct Outcome {
    /// How often a key was copied or moved.
    pub written: u64,
    /// How many target keys already held an equal value.
    pub equal: u64,
    pub problems: Problems,
}

impl Outcome {
    pub fn add(&mut self, other: Self) {
        self.written += other.written;
        self.equal += other.equal;
        self.problems.merge(other.problems);
    }
}
