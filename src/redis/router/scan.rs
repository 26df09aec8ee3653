//! A SCAN of all masters that is known to be whole.
//!
//! A cursor holds only on the server that gave it, so each node is scanned on one socket of its own. A key that
//! migrates can slip between two nodes' cursors, so a pass counts only if no node's slots have changed meanwhile.

use alloc::{string::String, sync::Arc, vec, vec::Vec};
use core::time::Duration;
use std::time::Instant;

use keyschema_runtime::__private::SLOTS;
use redis::{Cmd, FromRedisValue, RedisError, RedisResult};

use super::{
    Router,
    node::{Lease, Message, Node, Sockets, Use, lock},
};
use crate::redis::{
    errors::{is_passing, not_run, server_error, unexpected_reply},
    link::join_all,
    patience::Patience,
};

const KEYS_PER_PAGE: usize = 2000;

struct Scanner<S: Sockets> {
    node: Arc<Node<S>>,
    lease: Lease<S::Socket>,
}

impl<S: Sockets> Router<S> {
    /// Shows `each` the keys that match `pattern`, page by page. After a fault that may pass, it starts again.
    pub async fn scan_all<Done: Future<Output = RedisResult<()>>>(
        &self,
        pattern: &str,
        each: impl Fn(Vec<Vec<u8>>) -> Done,
    ) -> RedisResult<()> {
        let mut patience = None;
        loop {
            let error = match self.pass(pattern, &each).await {
                Err(error) if is_passing(&error) || error.is_io_error() => error,
                outcome => return outcome,
            };
            let patience = patience.get_or_insert_with(|| Patience::since(Instant::now(), self.retry_for()));
            S::sleep(patience.after_failure().ok_or(error)?).await;
        }
    }

    async fn pass<Done: Future<Output = RedisResult<()>>>(
        &self,
        pattern: &str,
        each: &impl Fn(Vec<Vec<u8>>) -> Done,
    ) -> RedisResult<()> {
        let nodes = match self.is_cluster() {
            true => self.current_masters().await?,
            false => lock(&self.topology).nodes.clone(),
        };
        let mut scanners = Vec::new();
        for node in nodes {
            scanners.push(Scanner { lease: node.lease(Use::Alone, false, Instant::now()).await?, node });
        }
        let before = self.settled_slots(&mut scanners).await?;
        let scans = scanners.iter_mut().map(|scanner| scanner.scan(pattern, each));
        join_all(scans.collect()).await.into_iter().collect::<RedisResult<()>>()?;
        if self.settled_slots(&mut scanners).await? != before {
            return Err(unsettled());
        }
        scanners.into_iter().for_each(|Scanner { node, lease }| node.release(lease));
        Ok(())
    }

    /// What each master says of its epoch and slots, if together they have all slots and none migrates.
    async fn settled_slots(&self, scanners: &mut [Scanner<S>]) -> RedisResult<Vec<String>> {
        if !self.is_cluster() {
            return Ok(Vec::new());
        }
        let (mut facts, mut is_served) = (Vec::new(), vec![false; usize::from(SLOTS)]);
        for scanner in scanners {
            let nodes: String = scanner.ask(redis::cmd("CLUSTER").arg("NODES")).await?;
            // The columns are id, address, flags, master, ping, pong, epoch, link, and then the slots.
            let mut rows = nodes.lines().map(|row| Vec::from_iter(row.split_whitespace()));
            let own =
                rows.find(|row| row.len() >= 8 && row[2].contains("myself")).ok_or_else(unexpected_reply)?;
            for range in &own[8..] {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                // One that migrates is in brackets.
                let range = first.parse::<usize>().ok().zip(last.parse().ok());
                range
                    .and_then(|(first, last)| is_served.get_mut(first..=last))
                    .ok_or_else(unsettled)?
                    .fill(true);
            }
            facts.push(own[6..].join(" "));
        }
        if is_served.contains(&false) { Err(unsettled()) } else { Ok(facts) }
    }
}

impl<S: Sockets> Scanner<S> {
    async fn ask<T: FromRedisValue>(&mut self, command: &Cmd) -> RedisResult<T> {
        let replies =
            self.node.exchange(&mut self.lease, Message::Commands(&[command]), Duration::ZERO).await;
        let reply =
            replies.and_then(|mut replies| replies.pop().ok_or_else(unexpected_reply)?.extract_error());
        Ok(T::from_redis_value(reply.map_err(not_run)?)?)
    }

    async fn scan<Done: Future<Output = RedisResult<()>>>(
        &mut self,
        pattern: &str,
        each: &impl Fn(Vec<Vec<u8>>) -> Done,
    ) -> RedisResult<()> {
        let mut cursor = String::from("0");
        loop {
            let page;
            let command =
                redis::cmd("SCAN").arg(&cursor).arg(("MATCH", pattern, "COUNT", KEYS_PER_PAGE)).take();
            (cursor, page) = self.ask(&command).await?;
            each(page).await?;
            if cursor == "0" {
                return Ok(());
            }
        }
    }
}

fn unsettled() -> RedisError {
    not_run(server_error("TRYAGAIN", "slots are moving between nodes, so a scan could miss keys"))
}
