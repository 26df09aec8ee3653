//! What `command!` gives.

use alloc::{vec, vec::Vec};

use fred::{
    error::Error,
    interfaces::ClientLike,
    types::{ClusterHash, CustomCommand, FromValue, Value, config::Options},
};

use super::{
    errors::{is_refusal, not_run, refuse},
    values::Fred,
};
use crate::call::{arguments::Arguments, syntax::Syntax};

/// A command whose keys share a slot, made by [`command!`](super::command).
#[derive(Clone, Debug)]
#[must_use = "a command runs only with `query` or `exec`"]
pub struct Command {
    syntax: &'static Syntax,
    words: Fred,
    first_key: Option<usize>,
    flaw: Option<&'static str>,
}

impl Arguments<Fred> {
    #[doc(hidden)]
    pub fn finish(self) -> Command {
        Command { flaw: self.flaw(), syntax: self.syntax, first_key: self.first_key, words: self.words }
    }
}

impl Command {
    /// Runs the command and converts its reply. A write is never sent twice, and does not wait for a new
    /// connection. On a cluster it takes two round trips.
    ///
    /// # Errors
    /// The client's or the command's, with an [`Outcome`](crate::Outcome).
    pub async fn query<T: FromValue>(&self, client: &impl ClientLike) -> Result<T, Error> {
        refuse(self.flaw)?;
        let (command, arguments) = self.parts(self.syntax.may_block);
        if self.syntax.is_read_only {
            return client.custom(command, arguments).await.map_err(not_run);
        }
        // Only `max_attempts` stops `fred` from sending a write again when it learns new slots. But a redirect
        // uses up an attempt too, so a read of the key goes first and meets it.
        if let Some(key) = self.first_key.filter(|_| client.is_clustered()) {
            let probe = CustomCommand::new_static("EXISTS", command.cluster_hash.clone(), false);
            // `fred` fails to follow an ASK, and ends its connection for good if the attempts run out first.
            let patient = Options { max_attempts: Some(5), max_redirections: Some(2), ..Options::default() };
            let found = client
                .with_options(&patient)
                .custom::<Value, _>(probe, vec![Value::Bytes(self.words.0[key].clone())])
                .await;
            if let Some(error) = found.err().filter(|error| !error.details().starts_with("NOPERM")) {
                return Err(not_run(error));
            }
        }
        let once = Options { fail_fast: true, max_attempts: Some(1), ..Options::default() };
        let reply = client.with_options(&once).custom(command, arguments).await;
        reply.map_err(|error| {
            if is_refusal(&error, matches!(self.syntax.name, "EVAL" | "EVALSHA" | "FCALL")) {
                not_run(error)
            } else {
                error
            }
        })
    }

    /// Runs the command and drops its reply.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    pub async fn exec(&self, client: &impl ClientLike) -> Result<(), Error> {
        self.query(client).await
    }

    pub(super) fn route(&self) -> ClusterHash {
        self.first_key.map_or(ClusterHash::Random, |key| ClusterHash::Custom(crate::slot(&self.words.0[key])))
    }

    pub(super) fn parts(&self, may_block: bool) -> (CustomCommand, Vec<Value>) {
        let arguments = self.words.0.iter().skip(1).cloned().map(Value::Bytes).collect();
        (CustomCommand::new_static(self.syntax.name, self.route(), may_block), arguments)
    }
}
