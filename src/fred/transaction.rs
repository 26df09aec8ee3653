//! What `atomic!` gives.

use alloc::vec::Vec;

use fred::{
    error::{Error, ErrorKind},
    interfaces::{ClientLike, TransactionInterface},
    types::{ClusterHash, FromValue, Value, config::Options},
};

use super::{
    AllowRepeats, Command,
    errors::{not_run, refuse},
    values::Fred,
};
use crate::{call::queue::Queue, outcome::CONFLICT};

/// A MULTI/EXEC block whose keys share a slot, made by [`atomic!`](super::atomic).
///
/// It gives the replies of the commands without `.ignore()`, as a tuple or list. After a lost connection
/// `fred` sends a transaction once more, which no setting stops, so it runs only on a client in
/// [`AllowRepeats`]. For a write that must not run twice, use a script.
#[derive(Clone, Debug)]
#[must_use = "a transaction runs only with `query` or `exec`"]
pub struct Transaction {
    /// Each with whether its reply is ignored.
    commands: Vec<(Command, bool)>,
    flaw: Option<&'static str>,
}

/// A client of `fred` in [`AllowRepeats`].
#[diagnostic::on_unimplemented(
    message = "`fred` can run a transaction twice and answer `Ok`, since it sends it again after a lost connection",
    label = "expected a client in `AllowRepeats`",
    note = "if this may run twice, pass `&AllowRepeats(client.clone())`",
    note = "if not, use a declared script with `invoke_fred`, or `keyschema::redis::atomic!` on a connection from `connect_async`"
)]
pub trait MayRepeat {
    #[doc(hidden)]
    fn client(&self) -> &impl TransactionInterface;
}

#[diagnostic::do_not_recommend]
impl<C: TransactionInterface> MayRepeat for AllowRepeats<C> {
    fn client(&self) -> &impl TransactionInterface {
        &self.0
    }
}

impl Queue<Fred> {
    #[doc(hidden)]
    pub fn finish(self) -> Transaction {
        let commands = self.commands.into_iter().map(|(command, ignored)| (command.finish(), ignored));
        Transaction { commands: commands.collect(), flaw: self.flaw }
    }
}

impl Transaction {
    /// Runs the transaction and converts its replies.
    ///
    /// # Errors
    /// The client's or a command's, or one of the kind `Canceled` if a watched key has changed. If a command
    /// lacks a value or all its keys, nothing is sent.
    pub async fn query<T: FromValue>(&self, client: &impl MayRepeat) -> Result<T, Error> {
        refuse(self.flaw)?;
        if self.commands.is_empty() {
            return Value::Array(Vec::new()).convert();
        }
        let transaction = client.client().multi();
        let fewest_attempts =
            transaction.with_options(&Options { max_attempts: Some(1), ..Options::default() });
        // FUNCTION LOAD has no key of its own.
        let route = self
            .commands
            .iter()
            .map(|(command, _)| command.route())
            .find(|route| *route != ClusterHash::Random);
        for (command, _) in &self.commands {
            // Inside MULTI no command blocks.
            let (mut command, arguments) = command.parts(false);
            command.cluster_hash = route.clone().unwrap_or(command.cluster_hash);
            fewest_attempts.custom::<(), _>(command, arguments).await.map_err(not_run)?;
        }
        let Value::Array(replies) = transaction.exec(true).await? else {
            return Err(not_run(Error::new(ErrorKind::Canceled, CONFLICT)));
        };
        let wanted = replies.into_iter().zip(&self.commands).filter(|(_, (_, ignored))| !ignored);
        Value::Array(wanted.map(|(reply, _)| reply).collect()).convert()
    }

    /// Runs the transaction and drops its replies.
    ///
    /// # Errors
    /// As for [`query`](Self::query).
    pub async fn exec(&self, client: &impl MayRepeat) -> Result<(), Error> {
        self.query(client).await
    }
}
