//! Carries the source's libraries of Redis Functions to every master of the target.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use anyhow::{Context, Result};
use keyschema_compiler::text::show;
use keyschema_server::{Address, Client, Deployment, decode};
use redis::Value;

use crate::{
    Check,
    job::Job,
    problems::{Problem, Problems},
};

/// The code of each library, by its name.
type Libraries = BTreeMap<Vec<u8>, Vec<u8>>;

/// A library of the source that a master of the target does not have.
pub struct Lack {
    node: Address,
    name: Vec<u8>,
    code: Vec<u8>,
    /// The master has other code under that name.
    has_other: bool,
}

/// Each master's libraries, or else a master that does not list them.
fn libraries(deployment: &Arc<Deployment>) -> Result<Result<Vec<(Address, Libraries)>, Address>> {
    let client = &mut Client::new(deployment);
    deployment.with_retries(|| {
        let mut all = Vec::new();
        for node in deployment.masters() {
            let reply = client.ask_node(&node, &[("FUNCTION", "LIST", "WITHCODE")])?.remove(0);
            let library = |entry| {
                let mut entry: HashMap<String, Value> = decode(entry).ok()?;
                let mut field = |name| decode(entry.remove(name)?).ok();
                field("library_name").zip(field("library_code"))
            };
            match decode::<Vec<Value>>(reply)
                .ok()
                .and_then(|entries| entries.into_iter().map(library).collect())
            {
                Some(libraries) => all.push((node, libraries)),
                None => return Ok(Err(node)),
            }
        }
        Ok(Ok(all))
    })
}

impl Job<'_> {
    /// What the target lacks, or else the reason why that cannot be told or mended.
    fn lacking_functions(&self) -> Result<Result<Vec<Lack>, String>> {
        let (source, target) = (&self.route.source, &self.route.target);
        let counts = self.guard().source.each(|node| node.info.number("number_of_libraries"));
        let has_none =
            !source.has_functions || counts.is_some_and(|counts| counts.iter().all(|&count| count == 0));
        if self.route.is_in_place() || has_none || self.waives(Check::Functions) {
            return Ok(Ok(Vec::new()));
        }
        let refused =
            |node| Ok(Err(self.lacks_right(&node, "FUNCTION LIST", &[Check::Functions]).unwrap_or_default()));
        let wanted: Libraries = match libraries(source)? {
            Ok(masters) => masters.into_iter().flat_map(|(_, libraries)| libraries).collect(),
            Err(node) => return refused(node),
        };
        let Some(first) = wanted.keys().next() else { return Ok(Ok(Vec::new())) };
        if !target.has_functions {
            return Ok(Err(format!(
                "the source has the library `{}`, and the target has no Functions. Give --waive functions to leave it",
                show(first)
            )));
        }
        let masters = match libraries(target)? {
            Ok(masters) => masters,
            Err(node) => return refused(node),
        };
        let mut lacks = Vec::new();
        for (node, loaded) in masters {
            for (name, code) in wanted.iter().filter(|&(name, code)| loaded.get(name) != Some(code)) {
                lacks.push(Lack {
                    node: node.clone(),
                    name: name.clone(),
                    code: code.clone(),
                    has_other: loaded.contains_key(name),
                });
            }
        }
        Ok(Ok(lacks))
    }

    /// The reason not to start, if there is one.
    pub fn check_functions(&self, may_replace: bool) -> Result<Option<String>> {
        Ok(match self.lacking_functions()? {
            Err(refusal) => Some(refusal),
            Ok(lacks) => lacks.iter().find(|lack| lack.has_other && !may_replace).map(|lack| {
                format!(
                    "{} has other code for the library `{}` than the source. Delete it there with FUNCTION DELETE, or give --waive functions to load none",
                    lack.node,
                    show(&lack.name)
                )
            }),
        })
    }

    /// Lists the libraries that the target lacks.
    pub fn compare_functions(&self, problems: &mut Problems) -> Result<()> {
        for lack in self.lacking_functions()?.map_err(anyhow::Error::msg)? {
            problems.add(Problem::Library, &lack.name, format!("at {}", lack.node));
        }
        Ok(())
    }

    pub fn load_functions(&self, may_replace: bool) -> Result<()> {
        let client = &mut Client::new(&self.route.target);
        self.route.target.with_retries(|| {
            let lacks = self.lacking_functions()?.map_err(anyhow::Error::msg)?;
            for lack in lacks.iter().filter(|lack| may_replace || !lack.has_other) {
                self.lock.confirm()?;
                client
                    .query_node::<()>(&lack.node, ("FUNCTION", "LOAD", "REPLACE", &lack.code))
                    .with_context(|| format!("cannot load the library `{}`", show(&lack.name)))?;
            }
            Ok(())
        })
    }
}
