//! The keys that are not where they should be.

use std::collections::BTreeMap;

use keyschema_compiler::text::show;
use serde::{Serialize, Serializer};

use super::value::Comparison;
use keyschema_server::Key;

/// How many keys are kept per problem, so that memory stays bounded. Further ones are only counted.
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
    Library,
    #[serde(rename = "overwrite")]
    ToOverwrite,
    #[serde(rename = "delete")]
    ToDelete,
}

impl Problem {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Ambiguous => "Left, because the old schema reads them in several ways",
            Self::Inexpressible => "Left, because the new schema cannot express them",
            Self::Unfit => "Cannot be carried whole",
            Self::Clash => "Left, because another key would get the same name",
            Self::Taken => "Names that are taken; both stay, unless --replace is given",
            Self::Changed => "Still being written; pause the writers, and go on",
            Self::Deleted => "Deleted under the old name while they moved; the new name has the last value",
            Self::Missing => "Missing at the target",
            Self::Different => "Different at the target",
            Self::Extra => "Extra at the target",
            Self::Uncompared => "Not compared, because no command gives all of their contents",
            Self::Library => "Libraries of Functions that are missing or different at the target",
            Self::ToOverwrite => "Would be overwritten at the target",
            Self::ToDelete => "Would be deleted at the target",
        }
    }
}

#[derive(Default)]
pub struct Problems(BTreeMap<Problem, Cases>);

/// The keys that have one problem.
#[derive(Default)]
pub struct Cases {
    /// Each key with a detail for the report, which may be empty.
    pub named: BTreeMap<Key, String>,
    omitted: u64,
}

impl Cases {
    pub fn count(&self) -> u64 {
        self.named.len() as u64 + self.omitted
    }
}

impl Problems {
    pub fn add(&mut self, problem: Problem, key: &[u8], detail: impl Into<String>) {
        let cases = self.0.entry(problem).or_default();
        if cases.named.len() < MAX_NAMED || cases.named.contains_key(key) {
            cases.named.insert(key.to_vec(), detail.into());
        } else {
            cases.omitted += 1;
        }
    }

    /// Records how `target_key` differs from `source_key`, if it does.
    pub fn add_difference(&mut self, comparison: Comparison, target_key: &[u8], source_key: &[u8]) {
        let origin =
            if source_key == target_key { String::new() } else { format!("from {}", show(source_key)) };
        match comparison {
            Comparison::Same => {}
            Comparison::Missing => self.add(Problem::Missing, target_key, origin),
            Comparison::Extra => self.add(Problem::Extra, target_key, ""),
            Comparison::Different(respect) => self.add(
                Problem::Different,
                target_key,
                format!("other {respect}{}{origin}", if source_key == target_key { "" } else { "; " }),
            ),
            Comparison::Unknown => self.add(Problem::Uncompared, target_key, origin),
        }
    }

    pub fn add_taken(&mut self, target_key: &[u8], source_key: &[u8]) {
        self.add(
            Problem::Taken,
            target_key,
            if source_key == target_key { String::new() } else { format!("wanted for {}", show(source_key)) },
        );
    }

    pub fn merge(&mut self, other: Self) {
        for (problem, cases) in other.0 {
            for (key, detail) in cases.named {
                self.add(problem, &key, detail);
            }
            self.0.entry(problem).or_default().omitted += cases.omitted;
        }
    }

    pub fn remove(&mut self, problems: &[Problem], key: &[u8]) {
        self.0.retain(|own, cases| {
            !problems.contains(own) || cases.named.remove(key).is_none() || cases.count() > 0
        });
    }

    /// Takes out the cases of these problems.
    pub fn split_off(&mut self, problems: &[Problem]) -> Self {
        Self(problems.iter().filter_map(|problem| self.0.remove_entry(problem)).collect())
    }

    pub fn relabel(&mut self, problems: &[Problem], label: Problem) {
        for cases in self.split_off(problems).0.into_values() {
            self.merge(Self([(label, cases)].into()));
        }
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
