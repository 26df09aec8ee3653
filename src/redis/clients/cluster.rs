//! Batches and script calls on the client's sync cluster connection.
//!
//! It repeats a lone command after a lost reply, but never a pipeline. A pipeline follows no redirect, though,
//! and waits one timeout for *each* reply of a node that hangs. So every node first gets one harmless command.

use alloc::{collections::BTreeMap, vec, vec::Vec};
use core::{cell::RefCell, time::Duration};
use std::time::Instant;

use redis::{
    Cmd, ConnectionLike, Pipeline, RedisResult, ServerError, Value,
    cluster::{ClusterConnection, ClusterPipeline},
};

use crate::redis::{
    errors::{is_passing, not_run},
    link::{Link, Reply},
    patience::Patience,
    route::Routed,
    router::CLUSTER_RETRY,
};

impl Link for ClusterConnection {
    /// No two of `commands` depend on their order, and each has one slot.
    async fn each(&mut self, commands: &Pipeline) -> Vec<Reply> {
        let commands = Routed::all(commands.cmd_iter());
        match &commands[..] {
            [read] if read.is_read_only() => return vec![read_alone(self, read)],
            [] | [_] => {}
            _ => {
                if let Err(error) = probe_nodes(self, &commands) {
                    return vec![Err(not_run(error)); commands.len()];
                }
            }
        }
        let mut replies = vec![Ok(Value::Nil); commands.len()];
        let (mut pending, mut patience) = (Vec::from_iter(0..commands.len()), Patience::new(CLUSTER_RETRY));
        while !pending.is_empty() {
            let given = pipelined(self, &Vec::from_iter(pending.iter().map(|&place| &commands[place])));
            let mut values = given.map(Vec::into_iter);
            for &place in &pending {
                replies[place] = match &mut values {
                    Ok(values) => commands[place].route.answered(values.next().unwrap_or(Value::Nil)),
                    Err(error) => Err(commands[place].route.unanswered(error)),
                };
            }
            pending.retain(|&place| values.is_ok() && replies[place].as_ref().is_err_and(is_passing));
            // A lone read follows a redirect, and after a MOVED the client knows where all others belong.
            let is_moved =
                |&&place: &&usize| replies[place].as_ref().is_err_and(|error| error.code() == Some("MOVED"));
            if let Some(key) = pending.iter().find(is_moved).and_then(|&place| commands[place].first_key()) {
                let _ = self.req_command(&probe(key));
            } else {
                for place in pending.extract_if(.., |place| commands[*place].is_read_only()) {
                    replies[place] = read_alone(self, &commands[place]);
                }
            }
            // A pipeline cannot follow an ASK, so a write waits until its slot has moved.
            match patience.after_redirect() {
                Some(pause) if !pending.is_empty() => std::thread::sleep(pause),
                _ => break,
            }
        }
        replies
    }

    /// A pipeline cannot go to all masters, and this may run twice.
    #[cfg(feature = "lua")]
    async fn load(&mut self, library: &Pipeline, _: &[u8]) -> Vec<Reply> {
        library.cmd_iter().map(|command| self.req_command(command)?.extract_error()).collect()
    }
}

fn read_alone(con: &mut ClusterConnection, read: &Routed<'_>) -> Reply {
    con.req_command(read.command).and_then(Value::extract_error).map_err(not_run)
}

/// The replies to `commands`. The client drops them all if one is an error. The other reads are then asked
/// again, and the other writes give OK, which is all that a batch wants to know.
fn pipelined(con: &mut ClusterConnection, commands: &[&Routed<'_>]) -> RedisResult<Vec<Value>> {
    let mut pipeline = ClusterPipeline::with_capacity(commands.len());
    for routed in commands {
        pipeline.add_command(routed.command.clone());
    }
    let error = match pipeline.query(con) {
        Ok(replies) => return Ok(replies),
        Err(error) => error,
    };
    // An error that stands alone was inside a script's reply.
    let stands_alone = |(_, failure): &(usize, ServerError)| error == failure.clone().into();
    let failures = error.clone().into_server_errors().filter(|failures| !failures.iter().any(stands_alone));
    let mut replies = vec![Value::Okay; commands.len()];
    for (place, failure) in failures.ok_or(error)?.iter() {
        replies[*place] = Value::ServerError(failure.clone());
    }
    let is_dropped =
        |(reply, command): &(&mut Value, &Routed<'_>)| **reply == Value::Okay && command.is_read_only();
    let (gaps, again): (Vec<_>, Vec<_>) =
        replies.iter_mut().zip(commands.iter().copied()).filter(is_dropped).unzip();
    if !again.is_empty() {
        gaps.into_iter().zip(pipelined(con, &again)?).for_each(|(gap, reply)| *gap = reply);
    }
    Ok(replies)
}

fn probe(key: &[u8]) -> Cmd {
    redis::cmd("EXISTS").arg(key).take()
}

/// Fails unless each node of `commands` answers. A refusal is an answer.
fn probe_nodes(con: &mut ClusterConnection, commands: &[Routed<'_>]) -> RedisResult<()> {
    let known = LAYOUT.take().filter(|(asked, _)| asked.elapsed() < Duration::from_secs(1));
    let (asked, layout) = known.map_or_else(|| layout(con).map(|layout| (Instant::now(), layout)), Ok)?;
    let mut probes = BTreeMap::new();
    for key in commands.iter().filter_map(Routed::first_key) {
        let node = layout.range(..=crate::slot(key)).next_back().map(|(_, &node)| node);
        probes.entry(node).or_insert_with(|| probe(key));
    }
    LAYOUT.set(Some((asked, layout)));
    harmless(con, &Vec::from_iter(probes.into_values())).map(drop)
}

fn harmless(con: &mut ClusterConnection, commands: &[Cmd]) -> RedisResult<Vec<Value>> {
    let commands = Routed::all(commands);
    let commands = Vec::from_iter(&commands);
    // A server may have closed an idle connection, which the client then opens again.
    match pipelined(con, &commands) {
        Err(error) if error.is_connection_dropped() => pipelined(con, &commands),
        replies => replies,
    }
}

/// The first slot of each range, with a number for its master.
type Layout = BTreeMap<u16, usize>;

std::thread_local! {
    /// CLUSTER SLOTS is too dear to ask for each batch. A stale layout, or another cluster's, does not
    /// misroute anything: it can only leave a node without a probe.
    static LAYOUT: RefCell<Option<(Instant, Layout)>> = const { RefCell::new(None) };
}

fn layout(con: &mut ClusterConnection) -> RedisResult<Layout> {
    let (reply, mut masters) =
        (harmless(con, &[redis::cmd("CLUSTER").arg("SLOTS").take()])?.pop(), Vec::new());
    let ranges = reply.as_ref().and_then(Value::as_sequence).unwrap_or_default().iter().filter_map(|range| {
        let [Value::Int(first), _, master, ..] = range.as_sequence()? else { return None };
        let node = masters.iter().position(|known| *known == master).unwrap_or_else(|| {
            masters.push(master);
            masters.len() - 1
        });
        Some((u16::try_from(*first).ok()?, node))
    });
    Ok(ranges.collect())
}
