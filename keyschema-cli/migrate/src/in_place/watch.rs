//! Deletes a big key only if nobody has written it since a given moment.

use anyhow::Result;
use keyschema_runtime::slot;
use redis::Value;

use keyschema_server::{Address, Client, Redirection, decode, words};

const SCRIPT: &str = include_str!("drop_big.lua");

pub struct Watch<'k> {
    key: &'k [u8],
    node: Address,
    /// A digest of a stream's consumer groups, whose changes WATCH does not see.
    groups_digest: String,
    /// The key is on a node that is still importing its slot.
    needs_asking: bool,
}

impl<'k> Watch<'k> {
    /// Sends WATCH, which holds until the client disconnects.
    pub fn start(client: &mut Client, key: &'k [u8]) -> Result<Self> {
        let owner = client.deployment.topology().map_or_else(
            || client.deployment.seed.address.clone(),
            |topology| topology.masters[topology.owners[usize::from(slot(key))]].clone(),
        );
        let mut reply = client.ask_node(&owner, &[("WATCH", key)])?.remove(0);
        let redirection = client.redirection(&reply);
        if let Some(Redirection { node, .. }) = &redirection {
            reply = client.ask_node(node, &[words("ASKING"), words(("WATCH", key))])?.remove(1);
        }
        client.decode::<()>(reply)?;
        let groups_digest = client.query_one(key, ("EVAL", SCRIPT, 1, key))?;
        Ok(Self {
            key,
            groups_digest,
            needs_asking: redirection.is_some(),
            node: redirection.map_or(owner, |redirection| redirection.node),
        })
    }

    /// Deletes the key if it is unchanged, and returns whether it did.
    pub fn delete_if_unchanged(self, client: &mut Client) -> Result<bool> {
        let asking = self.needs_asking.then(|| words("ASKING"));
        let transaction =
            [words("MULTI"), words(("EVAL", SCRIPT, 1, self.key, self.groups_digest)), words("EXEC")];
        let mut replies =
            client.ask_node(&self.node, &Vec::from_iter(asking.into_iter().chain(transaction)))?;
        let last = replies.pop().unwrap_or(Value::Nil);
        // A key that has moved to another node counts as changed.
        if replies.iter().chain([&last]).any(|reply| client.redirection(reply).is_some()) {
            return Ok(false);
        }
        replies.into_iter().try_for_each(decode::<()>)?;
        client
            .decode::<Option<Vec<Value>>>(last)?
            .into_iter()
            .flatten()
            .next()
            .map_or(Ok(false), |reply| client.decode(reply))
    }
}
