//! What each client does on a cluster with a call that crosses slots. The table is `clients.toml`.

use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::operation::{Failure, Operation};

static CLIENTS: LazyLock<IndexMap<String, Client>> =
    LazyLock::new(|| toml::from_str(include_str!("../clients.toml")).expect("a test reads it"));

/// A client's cluster mode.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Client {
    pub(crate) title: String,
    #[serde(default)]
    splits: Vec<String>,
    #[serde(default)]
    wrong: Vec<String>,
    /// It has no MULTI, even within one slot.
    #[serde(default)]
    pub(crate) refuses_multi: bool,
    /// How to send a batch, and how to run a script.
    pub(crate) batch: String,
    pub(crate) script: String,
}

/// What becomes of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    SilentlyWrong,
    Throws,
    /// It works, and is no longer atomic.
    Splits,
}

impl Client {
    /// The names that `--client` takes.
    pub fn names() -> impl Iterator<Item = &'static str> {
        CLIENTS.keys().map(String::as_str)
    }

    /// The client with one of those names.
    pub fn named(name: &str) -> Option<&'static Self> {
        CLIENTS.get(name)
    }

    pub(crate) fn effect_of(&self, call: &str) -> Effect {
        match () {
            () if self.wrong.iter().any(|own| own == call) => Effect::SilentlyWrong,
            () if self.splits.iter().any(|own| own == call) => Effect::Splits,
            () => Effect::Throws,
        }
    }

    /// `None` if the failure has nothing to do with a cluster.
    pub(crate) fn effect(&self, failure: Failure, operation: &Operation) -> Option<Effect> {
        Some(match failure {
            Failure::Command => self.effect_of(operation.commands.first()?.name),
            Failure::Transaction => self.effect_of("MULTI"),
            Failure::Watch => self.effect_of("WATCH"),
            Failure::Notifications => Effect::SilentlyWrong,
            Failure::NotInSchema | Failure::WrongType => return None,
            _ => Effect::Throws,
        })
    }
}
