//! Deletes a big key only if nobody has written it since a given moment.

use anyhow::Result;
use keyschema_server::Client;

use crate::watch::Watch;

const SCRIPT: &str = include_str!("drop_big.lua");

pub struct BigKey<'k> {
    key: &'k [u8],
    watch: Watch,
    /// A digest of a stream's consumer groups, whose changes WATCH does not see.
    groups_digest: String,
}

impl<'k> BigKey<'k> {
    pub fn watch(client: &mut Client, key: &'k [u8]) -> Result<Self> {
        let (watch, eval) = (Watch::start(client, key)?, client.deployment.eval_under_watch);
        Ok(Self { key, watch, groups_digest: client.query_one(key, (eval, SCRIPT, 1, key))? })
    }

    /// Deletes the key if it is unchanged, and returns whether it did.
    pub fn delete_if_unchanged(self, client: &mut Client) -> Result<bool> {
        let reply = self.watch.ask_if_unchanged(client, ("EVAL", SCRIPT, 1, self.key, self.groups_digest))?;
        client.decode(reply)
    }
}
