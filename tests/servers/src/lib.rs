//! Real servers on free loopback ports. `KEYSCHEMA_TEST_SERVER` names another binary than
//! `redis-server`, such as `valkey-server`. Without a server, every function here panics.

use std::{
    net::TcpListener,
    process::{Child, Command, Stdio},
    sync::{LazyLock, Mutex},
    time::{Duration, Instant},
};

use redis::{Connection, RedisResult, cluster::ClusterClient};

/// Runs the server until its own standard input closes. That happens when the test process ends
/// for any reason, so no server outlives a test, even one in a static or in a killed process.
const SUPERVISOR: &str =
    r#"trap '' INT HUP TERM; dir=$1; shift; "$@" & read -r _; kill -9 $! 2>/dev/null; wait; rm -rf "$dir""#;

/// One server, stopped when dropped.
pub struct Server {
    /// Its port on 127.0.0.1.
    pub port: u16,
    supervisor: Child,
}

/// A port that is free, and that this process has not handed out before.
pub fn free_port() -> u16 {
    static GIVEN: Mutex<Vec<u16>> = Mutex::new(Vec::new());
    let mut given = GIVEN.lock().unwrap();
    let ports =
        std::iter::repeat_with(|| TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let port = ports.take(1000).find(|port| !given.contains(port)).expect("a free port");
    given.push(port);
    port
}

/// Waits for `condition`, and panics if it does not come.
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Server {
    /// A standalone server with these further options.
    pub fn standalone(options: &[&str]) -> Self {
        Self::start(options, false)
    }

    fn start(options: &[&str], clustered: bool) -> Self {
        let binary = std::env::var("KEYSCHEMA_TEST_SERVER").unwrap_or_else(|_| "redis-server".into());
        let runs =
            Command::new(&binary).arg("--version").output().is_ok_and(|output| output.status.success());
        assert!(runs, "cannot run `{binary}`: use scripts/test, or set KEYSCHEMA_TEST_SERVER");
        let mut log = String::new();
        // Another process can take a port between the look and the server's start.
        for _ in 0..5 {
            let (dir, port) = (tempfile::tempdir().unwrap().keep(), free_port());
            let mut command = Command::new("sh");
            command.args(["-c", SUPERVISOR, "sh"]).arg(&dir).arg(&binary).current_dir(&dir);
            command.args([
                "--bind",
                "127.0.0.1",
                "--port",
                &port.to_string(),
                "--save",
                "",
                "--logfile",
                "log",
            ]);
            if clustered {
                command.args(["--cluster-enabled", "yes", "--cluster-port", &free_port().to_string()]);
            }
            let supervisor =
                command.args(options).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
            let server = Self { port, supervisor };
            wait_until("the server starts", || {
                log = std::fs::read_to_string(dir.join("log")).unwrap_or_default();
                log.contains("Ready to accept") || log.contains("Address already in use")
            });
            if log.contains("Ready to accept") {
                return server;
            }
        }
        panic!("`{binary}` did not start:\n{log}");
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// A client for this server alone, which neither splits nor redirects commands.
    pub fn client(&self) -> redis::Client {
        redis::Client::open(self.url()).unwrap()
    }

    /// A connection of that client.
    pub fn connect(&self) -> Connection {
        self.client().get_connection().unwrap()
    }

    /// Runs a command given as words.
    pub fn run<T: redis::FromRedisValue>(&self, words: &str) -> RedisResult<T> {
        redis::Cmd::new().arg(words.split(' ').collect::<Vec<_>>()).query(&mut self.connect())
    }

    /// Kills the server.
    pub fn stop(&mut self) {
        drop(self.supervisor.stdin.take());
        let _ = self.supervisor.wait();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Three masters, each with a third of the slots.
pub struct Cluster {
    /// In the order of their slots.
    pub nodes: Vec<Server>,
}

const FIRST_SLOTS: [u16; 4] = [0, 5461, 10923, 16384];

impl Cluster {
    /// A cluster of its own, with these further options on each node.
    pub fn start(options: &[&str]) -> Self {
        let nodes: Vec<_> = (0..3).map(|_| Server::start(options, true)).collect();
        for (index, node) in nodes.iter().enumerate() {
            node.run::<()>(&format!(
                "CLUSTER ADDSLOTSRANGE {} {}",
                FIRST_SLOTS[index],
                FIRST_SLOTS[index + 1] - 1
            ))
            .unwrap();
            node.run::<()>(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1)).unwrap();
        }
        for (index, node) in nodes.iter().enumerate() {
            let other = &nodes[(index + 1) % nodes.len()];
            let (_, bus_port): (String, u16) = other.run("CONFIG GET cluster-port").unwrap();
            node.run::<()>(&format!("CLUSTER MEET 127.0.0.1 {} {bus_port}", other.port)).unwrap();
        }
        let is_ready =
            |node: &Server| node.run::<String>("CLUSTER INFO").unwrap().contains("cluster_state:ok");
        wait_until("the cluster is up", || nodes.iter().all(is_ready));
        Self { nodes }
    }

    /// The cluster that the tests of one binary share. They must keep to keys of their own.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Cluster> = LazyLock::new(|| Cluster::start(&[]));
        &SHARED
    }

    /// The index of the node that `slot` was given to.
    pub fn owner_index(slot: u16) -> usize {
        FIRST_SLOTS.partition_point(|&first| first <= slot) - 1
    }

    /// The node that `slot` was given to.
    pub fn owner(&self, slot: u16) -> &Server {
        &self.nodes[Self::owner_index(slot)]
    }

    /// A cluster client.
    pub fn client(&self) -> ClusterClient {
        ClusterClient::new(self.nodes.iter().map(Server::url)).unwrap()
    }
}
