//! Batches on the sync cluster connection.
//!
//! Its pipeline asks all nodes at once, but it follows no redirect, drops all replies if one is an error,
//! and waits one timeout for *each* reply of a node that hangs. So every node first gets one harmless
//! command, and only those that answer get their share.

use alloc::{
    collections::{BTreeMap, BTreeSet},
    vec,
    vec::Vec,
};
use core::{cell::RefCell, time::Duration};
use std::time::Instant;

use redis::{
    Cmd, ConnectionLike, ErrorKind, RedisError, RedisResult, Value,
    cluster::{ClusterConnection, ClusterPipeline},
};

use super::{
    fan_out::{Pipelines, Purpose, Reply, Request},
    transaction::on_master_of,
};
use crate::call::arguments::Words;

impl Pipelines for ClusterConnection {
    fn send(&mut self, requests: &[Request], purpose: Purpose) -> RedisResult<Vec<Reply>> {
        if let ([only], false) = (requests, purpose.is_each()) {
            return Ok(vec![self.req_command(&only.command)]);
        }
        let mut replies: Vec<Option<Reply>> = unreachable_nodes(self, requests, purpose)?;
        let mut pending: Vec<_> = (0..requests.len()).filter(|&place| replies[place].is_none()).collect();
        let dropped = match purpose {
            Purpose::ReadAll => Dropped::AskAgain,
            Purpose::WriteAll | Purpose::RunEach => Dropped::NotNeeded,
            Purpose::AskEach if pending.len() > 1 && only_read(self, requests) => Dropped::AskAgain,
            Purpose::AskEach => Dropped::MustNotHappen,
        };
        while !pending.is_empty() {
            let commands: Vec<_> = pending.iter().map(|&place| &requests[place].command).collect();
            let mut turned_away = Vec::new();
            for (&place, reply) in pending.iter().zip(pipelined(self, &commands, dropped)) {
                match reply.as_ref().err().map(RedisError::code) {
                    Some(None) if !purpose.is_each() => return reply.map(|_| Vec::new()),
                    Some(Some(code)) if is_worth_repeating(code, purpose) => {
                        turned_away.push((place, code == "MOVED"))
                    }
                    _ => replies[place] = Some(reply),
                }
            }
            // A lone command follows a redirect. After a MOVED the client also knows where the others
            // belong, so they can be a pipeline again.
            let alone = turned_away
                .iter()
                .position(|&(_, is_moved)| is_moved)
                .map_or(turned_away.len(), |first| first + 1);
            pending = turned_away.split_off(alone).into_iter().map(|(place, _)| place).collect();
            for (place, _) in turned_away {
                match self.req_command(&requests[place].command) {
                    Err(error) if !purpose.is_each() && error.code() != Some("WRONGTYPE") => {
                        return Err(error);
                    }
                    reply => replies[place] = Some(reply),
                }
            }
        }
        Ok(replies.into_iter().flatten().collect())
    }
}

/// Whether an error with `code` says that the command did not run, and may if it is sent again.
fn is_worth_repeating(code: &str, purpose: Purpose) -> bool {
    match code {
        "MOVED" | "ASK" => true,
        // The client waits before it tries these again. That is for a batch that ends at its first error.
        "TRYAGAIN" | "CLUSTERDOWN" | "MASTERDOWN" | "LOADING" | "READONLY" => !purpose.is_each(),
        _ => false,
    }
}

/// What to do about the replies that a pipeline drops because another one is an error.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dropped {
    /// The commands only read.
    AskAgain,
    /// It is enough to know which commands failed.
    NotNeeded,
    /// The commands go one at a time.
    MustNotHappen,
}

fn pipelined(con: &mut ClusterConnection, commands: &[&Cmd], dropped: Dropped) -> Vec<Reply> {
    if dropped == Dropped::MustNotHappen || commands.is_empty() {
        // Unlike a lone command, a pipeline of one is never sent again by the client.
        return commands.iter().flat_map(|&command| pipelined(con, &[command], Dropped::NotNeeded)).collect();
    }
    let mut pipeline = ClusterPipeline::with_capacity(commands.len());
    for &command in commands {
        pipeline.add_command(command.clone());
    }
    let error = match pipeline.query::<Vec<Value>>(con) {
        Ok(replies) => return replies.into_iter().map(Ok).collect(),
        Err(error) => error,
    };
    if error.kind() == ErrorKind::Client {
        // It refuses some commands by name, such as MGET and RENAME, before it sends any.
        return match commands.split_at(commands.len() / 2) {
            ([], only) => only.iter().map(|command| con.req_command(command)).collect(),
            (first, second) => {
                [first, second].into_iter().flat_map(|half| pipelined(con, half, dropped)).collect()
            }
        };
    }
    // An error that stands alone was inside an array, and the client does not say in which.
    let stands_alone = |failure: &redis::ServerError| error == failure.clone().into();
    let Some(failures) =
        error.clone().into_server_errors().filter(|all| !all.iter().any(|(_, one)| stands_alone(one)))
    else {
        return vec![Err(error); commands.len()];
    };
    let mut replies = vec![Ok(Value::Okay); commands.len()];
    for (place, failure) in failures.iter() {
        replies[*place] = Err(failure.clone().into());
    }
    if dropped == Dropped::AskAgain {
        let (gaps, again): (Vec<_>, Vec<&Cmd>) =
            replies.iter_mut().zip(commands).filter(|(reply, _)| reply.is_ok()).unzip();
        gaps.into_iter().zip(pipelined(con, &again, dropped)).for_each(|(gap, reply)| *gap = reply);
    }
    replies
}

/// Whether the server says of each command that it only reads.
fn only_read(con: &mut ClusterConnection, requests: &[Request]) -> bool {
    let names: BTreeSet<_> =
        requests.iter().map(|request| Words::iter(&request.command).next().unwrap_or_default()).collect();
    let reply = harmless(con, &[redis::cmd("COMMAND").arg("INFO").arg(Vec::from_iter(names))])
        .ok()
        .and_then(|mut replies| replies.pop()?.ok());
    let reads = |entry: &Value| {
        let flags = entry.as_sequence().and_then(|entry| entry.get(2)?.as_sequence()).unwrap_or_default();
        flags.iter().any(|flag| matches!(flag, Value::SimpleString(flag) if flag == "readonly"))
    };
    reply.as_ref().and_then(Value::as_sequence).is_some_and(|entries| entries.iter().all(reads))
}

/// For each request, the error of its node if that does not answer. Not every purpose goes on after one.
fn unreachable_nodes(
    con: &mut ClusterConnection,
    requests: &[Request],
    purpose: Purpose,
) -> RedisResult<Vec<Option<Reply>>> {
    if requests.len() < 2 {
        return Ok(vec![None; requests.len()]);
    }
    let nodes = match nodes_of(con, requests) {
        Err(error) if !purpose.is_each() => return Err(error),
        // The question goes to any node, and may have gone to the one that is down.
        Err(error) => (0..8).find_map(|_| nodes_of(con, requests).ok()).ok_or(error)?,
        Ok(nodes) => nodes,
    };
    let mut probes = BTreeMap::new();
    for (&node, request) in nodes.iter().zip(requests) {
        probes.entry(node).or_insert_with(|| match (purpose, request.command.args_iter().nth(1)) {
            // A read may go to a replica, and so must its probe.
            (Purpose::ReadAll, Some(redis::Arg::Simple(key))) if crate::slot(key) == request.slot => {
                redis::cmd("TYPE").arg(key).take()
            }
            _ => on_master_of(request.slot),
        });
    }
    let mut failures = BTreeMap::new();
    match harmless(con, &probes.values().collect::<Vec<_>>()) {
        Ok(_) => {}
        Err(error) if !purpose.is_each() => return Err(error),
        Err(_) => failures.extend(
            probes.iter().filter_map(|(node, command)| Some((node, harmless(con, &[command]).err()?))),
        ),
    }
    Ok(nodes.iter().map(|node| failures.get(node).cloned().map(Err)).collect())
}

/// The replies to commands that change nothing, unless a node does not answer. A refusal is an answer.
fn harmless(con: &mut ClusterConnection, commands: &[&Cmd]) -> RedisResult<Vec<Reply>> {
    let mut attempt = || {
        let replies = pipelined(con, commands, Dropped::AskAgain);
        let silence =
            replies.iter().filter_map(|reply| reply.as_ref().err()).find(|error| error.code().is_none());
        silence.cloned().map_or(Ok(replies), Err)
    };
    // A server may have closed an idle connection, which the client then opens again.
    attempt().or_else(|error| if error.is_connection_dropped() { attempt() } else { Err(error) })
}

/// The first slot of each range, with a number for its master.
type Layout = BTreeMap<u16, usize>;

std::thread_local! {
    /// CLUSTER SLOTS is too dear to ask for each batch. A stale layout, or another cluster's, does not
    /// misroute anything: it can only leave a node without a probe.
    static LAYOUT: RefCell<Option<(Instant, Layout)>> = const { RefCell::new(None) };
}

/// For each request, a number for the master of its slot.
fn nodes_of(con: &mut ClusterConnection, requests: &[Request]) -> RedisResult<Vec<usize>> {
    let known = LAYOUT.take().filter(|(asked, _)| asked.elapsed() < Duration::from_secs(1));
    let (asked, layout) = match known {
        Some(known) => known,
        None => (Instant::now(), layout(con)?),
    };
    let nodes = requests
        .iter()
        .map(|request| layout.range(..=request.slot).next_back().map_or(0, |(_, &node)| node))
        .collect();
    LAYOUT.set(Some((asked, layout)));
    Ok(nodes)
}

fn layout(con: &mut ClusterConnection) -> RedisResult<Layout> {
    let (reply, mut masters) =
        (harmless(con, &[redis::cmd("CLUSTER").arg("SLOTS")])?.pop().and_then(Result::ok), Vec::new());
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
