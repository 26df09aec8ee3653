//! What befalls the bank's cluster.

use std::{thread::sleep, time::Duration};

use redis::Value;
use test_servers::{Cluster, Server, wait_until};

use super::{BRANCHES, keys};

/// No replica takes over by itself when the machine is slow, since that could lose acknowledged writes.
#[rustfmt::skip]
pub const OPTIONS: [&str; 11] = [
    "--client-output-buffer-limit", "normal", "1mb", "0", "0",
    "--enable-debug-command", "yes",
    "--cluster-node-timeout", "3000",
    "--cluster-replica-no-failover", "yes",
];
pub const TOO_BIG: u32 = 2 << 20;
pub const PAUSE: Duration = Duration::from_millis(600);

pub struct Faults<'a> {
    servers: Vec<&'a Server>,
    rng: fastrand::Rng,
}

impl<'a> Faults<'a> {
    pub fn new(cluster: &'a Cluster, seed: u64) -> Self {
        Self {
            servers: cluster.nodes.iter().chain(&cluster.replicas).collect(),
            rng: fastrand::Rng::with_seed(seed),
        }
    }

    /// Each fault once, in a random order, at the master of a random branch.
    pub fn round(&mut self) {
        let mut faults =
            [Self::lose_replies, Self::pause, Self::stall, Self::reshard, Self::reshard, Self::fail_over];
        self.rng.shuffle(&mut faults);
        for fault in faults {
            sleep(Duration::from_millis(150));
            let slot = keys::Branch::new(self.rng.u32(..BRANCHES)).slot();
            fault(self, slot);
        }
    }

    pub fn drop_all_connections(&self) {
        self.servers.iter().for_each(|server| server.run::<()>("CLIENT KILL TYPE normal").unwrap());
    }

    pub fn master_of(&self, slot: u16) -> &'a Server {
        let (.., port) =
            ranges(self.servers[0]).into_iter().find(|range| (range.0..=range.1).contains(&slot)).unwrap();
        self.servers.iter().find(|server| server.port == port).unwrap()
    }

    fn lose_replies(&mut self, _: u16) {
        for _ in 0..10 {
            self.drop_all_connections();
            sleep(Duration::from_millis(self.rng.u64(..30)));
        }
    }

    /// What has been sent waits, and is dropped with its connection.
    fn pause(&mut self, slot: u16) {
        self.master_of(slot).run::<()>(&format!("CLIENT PAUSE {} ALL", PAUSE.as_millis())).unwrap();
        sleep(PAUSE);
    }

    /// What has been sent runs after its caller has given up.
    fn stall(&mut self, slot: u16) {
        self.master_of(slot).run::<()>(&format!("DEBUG SLEEP {}", PAUSE.as_secs_f64())).unwrap();
    }

    fn reshard(&mut self, slot: u16) {
        let from = self.master_of(slot);
        let others: Vec<_> = self.masters().into_iter().filter(|master| master.port != from.port).collect();
        let to = others[self.rng.usize(..others.len())];
        to.run::<()>(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", from.id())).unwrap();
        from.run::<()>(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", to.id())).unwrap();
        loop {
            let left: usize = from.run(&format!("CLUSTER COUNTKEYSINSLOT {slot}")).unwrap();
            sleep(Duration::from_millis(self.rng.u64(..40)));
            let keys: Vec<String> =
                from.run(&format!("CLUSTER GETKEYSINSLOT {slot} {}", 1 + left / 2)).unwrap();
            if keys.is_empty() {
                break;
            }
            let migrate = ("127.0.0.1", to.port, "", 0, 20_000, "KEYS", keys);
            redis::cmd("MIGRATE").arg(migrate).exec(&mut from.connect()).unwrap();
        }
        for master in [to].into_iter().chain(self.masters()) {
            master.run::<()>(&format!("CLUSTER SETSLOT {slot} NODE {}", to.id())).unwrap();
        }
        self.wait_for_agreement();
    }

    /// A planned failover, in which the replica first gets all that its master has.
    fn fail_over(&mut self, slot: u16) {
        let master = self.master_of(slot);
        let info = |server: &Server| server.run::<String>("INFO replication").unwrap();
        let follows = |server: &Server, master: &Server| {
            let info = info(server);
            info.contains(&format!("master_port:{}\r", master.port)) && info.contains("master_link_status:up")
        };
        let replica = || self.servers.iter().find(|server| follows(server, master));
        wait_until("the master has a replica", || replica().is_some());
        let replica = replica().unwrap();
        wait_until("the replica has taken over", || {
            // An attempt ends by itself if the election takes too long.
            let _ = replica.run::<()>("CLUSTER FAILOVER");
            (0..300).any(|_| {
                sleep(Duration::from_millis(20));
                info(replica).contains("role:master")
            })
        });
        wait_until("the old master follows", || follows(master, replica));
        self.wait_for_agreement();
    }

    fn masters(&self) -> Vec<&'a Server> {
        let ranges = ranges(self.servers[0]);
        self.servers
            .iter()
            .copied()
            .filter(|server| ranges.iter().any(|range| range.2 == server.port))
            .collect()
    }

    /// A master that takes a slot before it has heard of another's new epoch can lose the slot again.
    fn wait_for_agreement(&self) {
        let view = |server: &Server| {
            let known: String = server.run("CLUSTER NODES").unwrap();
            let masters = known.lines().filter(|line| line.contains("master"));
            let mut epochs: Vec<_> = masters
                .map(|line| (line[..40].to_owned(), line.split(' ').nth(6).map(str::to_owned)))
                .collect();
            epochs.sort();
            (ranges(server), epochs)
        };
        wait_until("all nodes agree", || {
            self.servers.iter().all(|server| view(server) == view(self.servers[0]))
        });
    }
}

/// The first and last slot of each range, and the port of its master.
fn ranges(server: &Server) -> Vec<(u16, u16, u16)> {
    let number = |value: &Value| redis::from_redis_value_ref::<u16>(value).unwrap();
    let listed: Vec<Vec<Value>> = server.run("CLUSTER SLOTS").unwrap();
    listed
        .iter()
        .map(|range| (number(&range[0]), number(&range[1]), number(&range[2].as_sequence().unwrap()[1])))
        .collect()
}
