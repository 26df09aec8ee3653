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

/// Which program a server is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Product {
    /// The one that the whole test run is about. `scripts/test --all` provides the others.
    Chosen,
    Redis8,
    Valkey,
    Kvrocks,
}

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
        Self::start(Product::Chosen, options, false)
    }

    /// A standalone server of this product.
    pub fn of(product: Product) -> Self {
        Self::start(product, &[], false)
    }

    /// A cluster of one node, which has all slots.
    pub fn cluster_of_one(product: Product, options: &[&str]) -> Self {
        let server = Self::start(product, options, true);
        if product == Product::Kvrocks {
            let id = "a".repeat(40);
            server.run::<()>(&format!("CLUSTERX SETNODEID {id}")).unwrap();
            let nodes = format!("{id} 127.0.0.1 {} master - 0-16383", server.port);
            redis::cmd("CLUSTERX").arg(("SETNODES", nodes, 1)).exec(&mut server.connect()).unwrap();
        } else {
            server.run::<()>("CLUSTER ADDSLOTSRANGE 0 16383").unwrap();
        }
        wait_until("the cluster is up", || server.is_cluster_up());
        server
    }

    /// Where full coverage is not required, the state is `ok` before the node knows each slot's owner.
    fn is_cluster_up(&self) -> bool {
        let info: String = self.run("CLUSTER INFO").unwrap();
        info.contains("cluster_state:ok") && info.contains("cluster_slots_assigned:16384")
    }

    fn start(product: Product, options: &[&str], clustered: bool) -> Self {
        let (variable, usual_name) = match product {
            Product::Chosen => ("KEYSCHEMA_TEST_SERVER", Some("redis-server")),
            Product::Redis8 => ("KEYSCHEMA_TEST_REDIS_8", None),
            Product::Valkey => ("KEYSCHEMA_TEST_VALKEY", Some("valkey-server")),
            Product::Kvrocks => ("KEYSCHEMA_TEST_KVROCKS", Some("kvrocks")),
        };
        let binary = std::env::var(variable).ok().or(usual_name.map(String::from)).unwrap_or_default();
        let runs =
            Command::new(&binary).arg("--version").output().is_ok_and(|output| output.status.success());
        assert!(runs, "cannot run `{binary}`: use scripts/test, or set {variable}");
        let mut log = String::new();
        // Another process can take a port between the look and the server's start.
        for _ in 0..5 {
            let (dir, port) = (tempfile::tempdir().unwrap().keep(), free_port());
            let mut command = Command::new("sh");
            command.args(["-c", SUPERVISOR, "sh"]).arg(&dir).arg(&binary).current_dir(&dir);
            command.args(["--bind", "127.0.0.1", "--port", &port.to_string()]);
            command.args(["--cluster-enabled", if clustered { "yes" } else { "no" }]);
            if product == Product::Kvrocks {
                command.args(["--dir", ".", "--log-dir", "stdout", "--workers", "1"]);
            } else {
                command.args(["--save", "", "--cluster-port", &free_port().to_string()]);
            }
            let log_file = std::fs::File::create(dir.join("log")).unwrap();
            let supervisor = command.args(options).stdin(Stdio::piped()).stdout(log_file).spawn().unwrap();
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

    /// Its id in a cluster.
    pub fn id(&self) -> String {
        self.run("CLUSTER MYID").unwrap()
    }

    fn meet(&self, other: &Self) {
        let (_, bus_port): (String, u16) = other.run("CONFIG GET cluster-port").unwrap();
        self.run::<()>(&format!("CLUSTER MEET 127.0.0.1 {} {bus_port}", other.port)).unwrap();
    }

    /// How often it has run the command `name`, which is in lower case.
    pub fn calls_of(&self, name: &str) -> u64 {
        self.counter("commandstats", &format!("cmdstat_{name}:calls="))
    }

    /// How often it has given an error with `code`.
    pub fn errors_of(&self, code: &str) -> u64 {
        self.counter("errorstats", &format!("errorstat_{code}:count="))
    }

    fn counter(&self, section: &str, label: &str) -> u64 {
        let stats: String = self.run(&format!("INFO {section}")).unwrap();
        let count = stats.split_once(label).and_then(|(_, rest)| rest.split([',', '\r']).next());
        count.map_or(0, |count| count.parse().unwrap())
    }

    /// Kills a standalone server, and starts an empty one on its port.
    pub fn restart(&mut self) {
        self.stop();
        let mut again = Self::standalone(&["--port", &self.port.to_string()]);
        again.port = self.port;
        *self = again;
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
    /// One for each master, or none.
    pub replicas: Vec<Server>,
}

const FIRST_SLOTS: [u16; 4] = [0, 5461, 10923, 16384];

impl Cluster {
    /// A cluster of its own, with these further options on each node.
    pub fn start(options: &[&str]) -> Self {
        let nodes: Vec<_> = (0..3).map(|_| Server::start(Product::Chosen, options, true)).collect();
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
            node.meet(&nodes[(index + 1) % nodes.len()]);
        }
        wait_until("the cluster is up", || nodes.iter().all(Server::is_cluster_up));
        Self { nodes, replicas: Vec::new() }
    }

    /// A cluster of its own in which each master has a replica.
    pub fn with_replicas(options: &[&str]) -> Self {
        // A replica is listed in CLUSTER SLOTS only once something has been replicated.
        let options =
            [&["--repl-diskless-sync-delay", "0", "--repl-ping-replica-period", "1"], options].concat();
        let mut cluster = Self::start(&options);
        cluster.replicas = (0..3).map(|_| Server::start(Product::Chosen, &options, true)).collect();
        for (master, replica) in cluster.nodes.iter().zip(&cluster.replicas) {
            for node in &cluster.nodes {
                replica.meet(node);
            }
            wait_until("a replica knows its master", || {
                replica.run::<()>(&format!("CLUSTER REPLICATE {}", master.id())).is_ok()
            });
        }
        let lists_replicas = |node: &Server| {
            let ranges: Vec<Vec<redis::Value>> = node.run("CLUSTER SLOTS").unwrap();
            ranges.len() == 3 && ranges.iter().all(|range| range.len() == 4)
        };
        wait_until("every node lists the replicas", || {
            cluster.nodes.iter().chain(&cluster.replicas).all(lists_replicas)
        });
        cluster
    }

    /// Starts to migrate `slot` to the next master, moves only `keys`, and gives that master.
    pub fn half_migrate(&self, slot: u16, keys: &[&[u8]]) -> &Server {
        let (from, to) = (self.owner(slot), &self.nodes[(Self::owner_index(slot) + 1) % 3]);
        to.run::<()>(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", from.id())).unwrap();
        from.run::<()>(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", to.id())).unwrap();
        for key in keys {
            redis::cmd("MIGRATE")
                .arg(("127.0.0.1", to.port, key, 0, 5000))
                .exec(&mut from.connect())
                .unwrap();
        }
        to
    }

    /// Gives `slot`, whose keys have all been moved, to the master that was importing it.
    pub fn finish_migration(&self, slot: u16, to: &Server) {
        for node in [to].into_iter().chain(&self.nodes) {
            node.run::<()>(&format!("CLUSTER SETSLOT {slot} NODE {}", to.id())).unwrap();
        }
        // A master that takes a slot before it has heard of this one's new epoch can lose the slot again.
        let id = to.id();
        let epoch_at = |node: &Server| {
            let known: String = node.run("CLUSTER NODES").unwrap();
            known.lines().find(|line| line.starts_with(&id)).unwrap().split(' ').nth(6).map(str::to_owned)
        };
        wait_until("all masters know the new epoch", || {
            self.nodes.iter().all(|node| epoch_at(node) == epoch_at(to))
        });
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

    /// The URL of one of its nodes.
    pub fn url(&self) -> String {
        self.nodes[0].url()
    }

    /// The `redis` crate's cluster client.
    pub fn client(&self) -> ClusterClient {
        ClusterClient::new(self.nodes.iter().map(Server::url)).unwrap()
    }
}
