//! Deletes a big key only if nobody has written it since a given moment.

use anyhow::Result;
use keyschema_runtime::slot;
use redis::Value;

use keyschema_server::{Address, Client, decode, words};

const SCRIPT: &str = include_str!("drop_big.lua");

pub struct Watch<'k> {
    key: &'k [u8],
    node: Address,
    groups: String,
    /// The key is on a node that is still importing its slot.
    is_guest: bool,
}

impl<'k> Watch<'k> {
    /// It lasts as long as the client's connections do.
    pub fn start(client: &mut Client, key: &'k [u8]) -> Result<Self> {
        let home = client.deployment.topology().map_or_else(
            || client.deployment.seed.address.clone(),
            |topology| topology.masters[topology.owners[usize::from(slot(key))]].clone(),
        );
        let mut reply = client.ask_node(&home, &[("WATCH", key)])?.remove(0);
        let elsewhere = client.redirection(&reply);
        if let Some((node, _)) = &elsewhere {
            reply = client.ask_node(node, &[words("ASKING"), words(("WATCH", key))])?.remove(1);
        }
        client.decode::<()>(reply)?;
        let groups = client.query_one(key, ("EVAL", SCRIPT, 1, key))?;
        Ok(Self {
            key,
            groups,
            is_guest: elsewhere.is_some(),
            node: elsewhere.map_or(home, |(node, _)| node),
        })
    }

    /// Whether the key was unchanged, and is now deleted.
    pub fn drop_key(self, client: &mut Client) -> Result<bool> {
        let asking = self.is_guest.then(|| words("ASKING"));
        let transaction = [words("MULTI"), words(("EVAL", SCRIPT, 1, self.key, self.groups)), words("EXEC")];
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
