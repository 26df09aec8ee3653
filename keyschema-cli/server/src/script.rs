//! Runs a Lua script on many keys.

use std::sync::OnceLock;

use anyhow::Result;
use redis::{ToRedisArgs, Value};

use crate::Client;

/// A script that is sent by its digest where the server knows it.
pub struct Script {
    code: &'static str,
    digest: OnceLock<String>,
}

impl Script {
    /// The script with this Lua code.
    pub const fn new(code: &'static str) -> Self {
        Self { code, digest: OnceLock::new() }
    }

    /// Like [`Client::ask`]. Each call has a key to route by, and the arguments that follow the script in EVAL.
    pub fn ask<K: AsRef<[u8]>>(
        &self,
        client: &mut Client,
        calls: &[(K, impl ToRedisArgs)],
    ) -> Result<Vec<Value>> {
        let digest = self.digest.get_or_init(|| sha1_smol::Sha1::from(self.code).digest().to_string());
        let mut replies = client.ask(calls.iter().map(|(key, rest)| (key, ("EVALSHA", digest, rest))))?;
        let has_not_run = |&index: &usize| {
            matches!(&replies[index], Value::ServerError(error)
                if error.code() == "NOSCRIPT" || error.details().is_some_and(|cause| cause.contains("'evalsha'")))
        };
        let again = Vec::from_iter((0..calls.len()).filter(has_not_run));
        let in_full = again.iter().map(|&index| (&calls[index].0, ("EVAL", self.code, &calls[index].1)));
        for (&index, reply) in again.iter().zip(client.ask(in_full)?) {
            replies[index] = reply;
        }
        Ok(replies)
    }
}
