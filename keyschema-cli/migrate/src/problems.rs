//! The keys that are not where they should be.

use std::collections::BTreeMap;

use keyschema_compiler::text::show;
use serde::{Serialize, Serializer};

use super::value::Comparison;
use keyschema_server::Key;

/// Of each problem, so that memory stays flat.
const MAX_NAMED: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    Ambiguous,
    Inexpressible,
    Unfit,
    Clash,
    Taken,
    Changed,
    Deleted,
    Missing,
    Different,
    Extra,
    Uncompared,
}

impl Problem {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Ambiguous => "Left, because the old schema reads them in several ways",
            Self::Inexpressible => "Left, because the new schema cannot express them",
            Self::Unfit => "Cannot be carried whole",
            Self::Clash => "Left, because another key would get the same name",
            Self::Taken => "Names taken by another value; both stay, unless --replace is given",
            Self::Changed => "Still being written; pause the writers and run it again",
            Self::Deleted => "Deleted under the old name while they moved; the new name has the last value",
            Self::Missing => "Missing at the target",
            Self::Different => "Different at the target",
            Self::Extra => "Extra at the target",
            Self::Uncompared => "Not compared, because no command gives all of their contents",
        }
    }
}

#[derive(Default)]
pub struct Problems(BTreeMap<Problem, Cases>);

#[derive(Default)]
pub struct Cases {
    /// Each with what there is to say about it.
    pub named: BTreeMap<Key, String>,
    unnamed: u64,
}

impl Cases {
    pub fn count(&self) -> u64 {
        self.named.len() as u64 + self.unnamed
    }
}

impl Problems {
    pub fn add(&mut self, problem: Problem, key: &[u8], detail: impl Into<String>) {
        let cases = self.0.entry(problem).or_default();
        if cases.named.len() < MAX_NAMED || cases.named.contains_key(key) {
            cases.named.insert(key.to_vec(), detail.into());
        } else {
            cases.unnamed += 1;
        }
    }

    /// Adds the target's `name`, unless it is as it should be.
    pub fn add_difference(&mut self, comparison: Comparison, name: &[u8], key: &[u8]) {
        let origin = if key == name { String::new() } else { format!("from {}", show(key)) };
        match comparison {
            Comparison::Same => {}
            Comparison::Missing => self.add(Problem::Missing, name, origin),
            Comparison::Extra => self.add(Problem::Extra, name, ""),
            Comparison::Different(respect) => self.add(
                Problem::Different,
                name,
                format!("other {respect}{}{origin}", if key == name { "" } else { "; " }),
            ),
            Comparison::Unknown => self.add(Problem::Uncompared, name, origin),
        }
    }

    pub fn add_taken(&mut self, name: &[u8], key: &[u8]) {
        self.add(
            Problem::Taken,
            name,
            if key == name { String::new() } else { format!("wanted for {}", show(key)) },
        );
    }

    pub fn merge(&mut self, other: Self) {
        for (problem, cases) in other.0 {
            cases.named.into_iter().for_each(|(key, detail)| self.add(problem, &key, detail));
            self.0.entry(problem).or_default().unnamed += cases.unnamed;
        }
    }

    pub fn forget(&mut self, problems: &[Problem], key: &[u8]) {
        self.0.retain(|own, cases| {
            !problems.contains(own) || cases.named.remove(key).is_none() || cases.count() > 0
        });
    }

    /// Takes out the cases of one problem.
    pub fn split_off(&mut self, problem: Problem) -> Self {
        Self(self.0.remove_entry(&problem).into_iter().collect())
    }

    pub fn has(&self, problem: Problem) -> bool {
        self.0.contains_key(&problem)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Problem, &Cases)> {
        self.0.iter().map(|(&problem, cases)| (problem, cases))
    }
}

impl Serialize for Problems {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter().map(|(kind, cases)| {
            let keys = cases
                .named
                .iter()
                .map(|(key, detail)| serde_json::json!({"key": show(key), "detail": detail}));
            serde_json::json!({"kind": kind, "count": cases.count(), "keys": Vec::from_iter(keys)})
        }))
    }
}
