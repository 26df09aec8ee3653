//! Watches a server, or every master of a cluster, with MONITOR while a command runs.

use std::{
    collections::HashMap,
    io::{self, BufReader, BufWriter, Read, Seek},
    process::{Child, ExitStatus},
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::{Context, Result};
use keyschema_server::{Connection, Deployment, Purpose, Server, decode};
use redis::Value;

use crate::{Captures, refusals::Counters};

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The MONITOR connections.
pub struct Monitor {
    nodes: Vec<Server>,
    feeds: Vec<Feed>,
    /// `None` for a standalone server.
    counters: Option<Counters>,
}

/// Gives the lines of one node's MONITOR until the command has ended.
struct Feed {
    connection: Connection,
    /// Echoed after the child exits. Once MONITOR shows it, all of the child's commands have been seen.
    end_mark: String,
    line: io::Cursor<Vec<u8>>,
    has_ended: bool,
}

/// The functions with the flag `no-cluster`. None where the server does not list its functions.
fn no_cluster_functions(connection: &mut Connection) -> Vec<Vec<u8>> {
    type Entry = HashMap<String, Value>;
    fn field<T: redis::FromRedisValue + Default>(entry: &mut Entry, name: &str) -> T {
        entry.remove(name).and_then(|value| decode(value).ok()).unwrap_or_default()
    }
    let libraries: Vec<Entry> = connection.query(redis::cmd("FUNCTION").arg("LIST")).unwrap_or_default();
    let functions =
        libraries.into_iter().flat_map(|mut library| field::<Vec<Entry>>(&mut library, "functions"));
    let flagged = |mut function: Entry| {
        field::<Vec<String>>(&mut function, "flags")
            .contains(&"no-cluster".to_owned())
            .then(|| field(&mut function, "name"))
    };
    functions.filter_map(flagged).collect()
}

impl Monitor {
    /// Starts MONITOR on `server`, or on the masters of its cluster.
    pub fn start(server: &Server, captures: &mut Captures<'_>) -> Result<Self> {
        let server = server.in_first_database();
        let mut connection = server.connect()?;
        no_cluster_functions(&mut connection).iter().for_each(|name| captures.traffic.no_cluster.add(name));
        let (nodes, counters) = if server.topology(&mut connection)?.is_some() {
            let masters = Deployment::open(server.clone(), Purpose::Report)?.masters();
            let nodes = Vec::from_iter(masters.into_iter().map(|master| server.at(master)));
            let counters = Counters::read(&nodes)?;
            (nodes, Some(counters))
        } else {
            (vec![server], None)
        };
        let end_mark = format!("keyschema-end-{:016x}", fastrand::u64(..));
        let feed = |node: &Server| {
            let mut connection = node.connect()?;
            connection
                .query::<()>(&redis::cmd("MONITOR"))
                .with_context(|| format!("cannot watch {}", node.address))?;
            connection.wait_without_limit()?;
            anyhow::Ok(Feed {
                connection,
                end_mark: end_mark.clone(),
                line: io::Cursor::default(),
                has_ended: false,
            })
        };
        Ok(Self { feeds: nodes.iter().map(feed).collect::<Result<_>>()?, nodes, counters })
    }

    /// Whether it watches a cluster.
    pub fn is_cluster(&self) -> bool {
        self.counters.is_some()
    }

    /// Reads until `child` has ended, and gives its exit status as a shell would. `should_stop` ends it early.
    pub fn watch(
        mut self,
        mut child: Child,
        should_stop: &AtomicBool,
        captures: &mut Captures<'_>,
    ) -> Result<u8> {
        let closers =
            self.feeds.iter().map(|feed| feed.connection.closer()).collect::<io::Result<Vec<_>>>()?;
        let (echo, nodes) = (redis::cmd("ECHO").arg(&self.feeds[0].end_mark).take(), &self.nodes);
        let (first, others) = (self.feeds.remove(0), self.feeds);
        let (status, outcome) = std::thread::scope(|scope| {
            let waiter = scope.spawn(|| {
                while !should_stop.load(Ordering::Relaxed) && matches!(child.try_wait(), Ok(None)) {
                    std::thread::sleep(POLL_INTERVAL);
                }
                let status = child.kill().and_then(|()| child.wait());
                for (node, closer) in nodes.iter().zip(closers) {
                    // Without the mark, the reader would wait for ever.
                    if !node.connect().is_ok_and(|mut connection| connection.query::<()>(&echo).is_ok()) {
                        closer.close();
                    }
                }
                status
            });
            // A script's own calls follow it on its node, so the nodes are read one after the other.
            let spool = |mut feed: Feed| {
                let mut file = BufWriter::new(tempfile::tempfile()?);
                io::copy(&mut feed, &mut file)?;
                let mut file = file.into_inner()?;
                file.rewind().map(|()| file)
            };
            let spools = Vec::from_iter(others.into_iter().map(|feed| scope.spawn(move || spool(feed))));
            let mut outcome = captures.read_node(BufReader::new(first));
            for spool in spools {
                let file = spool.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                outcome = outcome.and(file).and_then(|file| captures.read_node(BufReader::new(file)));
            }
            (waiter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), outcome)
        });
        outcome.with_context(|| format!("cannot watch {}", nodes[0].address))?;
        if let Some(before) = self.counters {
            captures.cluster = Some((nodes.len(), Counters::read(nodes)?.since(&before)?));
        }
        Ok(as_in_a_shell(status?))
    }
}

fn as_in_a_shell(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}

impl Read for Feed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.line.position() == self.line.get_ref().len() as u64 && !self.has_ended {
            let lost =
                |_| io::Error::other("the MONITOR connection was lost, so commands may have gone unseen");
            if let Value::SimpleString(line) = self.connection.receive().map_err(lost)? {
                self.has_ended = line.contains(&self.end_mark);
                self.line =
                    io::Cursor::new(if self.has_ended { Vec::new() } else { (line + "\n").into_bytes() });
            }
        }
        self.line.read(buffer)
    }
}
