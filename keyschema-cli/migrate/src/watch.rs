//! WATCH, for work on a big key that takes many commands.

use anyhow::Result;
use keyschema_runtime::slot;
use keyschema_server::{Address, Client, Redirection, Words, words};
use redis::{FromRedisValue, ToRedisArgs, Value};

/// It holds until its client starts another, or loses the connection.
pub struct Watch {
    node: Address,
    /// The key is on a node that is still importing its slot.
    needs_asking: bool,
}

impl Watch {
    pub fn start(client: &mut Client, key: &[u8]) -> Result<Self> {
        let node = client.deployment.topology().map_or_else(
            || client.deployment.seed.address.clone(),
            |topology| topology.masters[topology.owners[usize::from(slot(key))]].clone(),
        );
        let mut reply = client.ask_node(&node, &[words("UNWATCH"), words(("WATCH", key))])?.remove(1);
        let mut watch = Self { node, needs_asking: false };
        if let Some(Redirection { node, .. }) = client.redirection(&reply) {
            let commands = [words("UNWATCH"), words("ASKING"), words(("WATCH", key))];
            reply = client.ask_node(&node, &commands)?.remove(2);
            watch = Self { node, needs_asking: true };
        }
        client.decode(reply).map(|()| watch)
    }

    /// Sends a command to the node that is watched. It fails if the key has moved away.
    pub fn query<T: FromRedisValue>(&self, client: &mut Client, command: impl ToRedisArgs) -> Result<T> {
        let reply = self.ask(client, [words(command)])?.remove(0);
        client.decode(reply)
    }

    /// The reply to `command`, or nil if the key has changed and it has not run. A move to another node is a change.
    pub fn ask_if_unchanged(self, client: &mut Client, command: impl ToRedisArgs) -> Result<Value> {
        let mut replies = self.ask(client, [words("MULTI"), words(command), words("EXEC")])?;
        if replies.iter().any(|reply| client.redirection(reply).is_some()) {
            return Ok(Value::Nil);
        }
        let last = replies.pop().unwrap_or_default();
        replies.into_iter().try_for_each(|reply| client.decode::<()>(reply))?;
        match last {
            Value::Array(mut results) => Ok(results.pop().unwrap_or_default()),
            nil_or_error => client.decode(nil_or_error),
        }
    }

    fn ask(&self, client: &mut Client, commands: impl IntoIterator<Item = Words>) -> Result<Vec<Value>> {
        let asking = self.needs_asking.then(|| words("ASKING"));
        let mut replies = client.ask_node(&self.node, &Vec::from_iter(asking.into_iter().chain(commands)))?;
        Ok(replies.split_off(usize::from(self.needs_asking)))
    }
}
