//! What INFO and DBSIZE say of each master of one end, at one moment.

use std::collections::BTreeMap;

use anyhow::Result;
use keyschema_server::{Address, Client, Info, decode, words};

pub struct Vitals {
    /// INFO of each master, or `None` where it is refused.
    pub nodes: BTreeMap<Address, Option<Node>>,
    /// The keys in the URL's database.
    pub keys: u64,
    database: i64,
}

pub struct Node {
    pub info: Info,
    commands: Info,
}

impl Node {
    /// How often these commands have run, if the server counts that.
    pub fn calls_of(&self, commands: &[&str]) -> Option<u64> {
        self.commands.fields().next().map(|_| self.commands.calls_of(commands))
    }

    /// Whether it is a replica that does not get its master's writes.
    pub fn is_cut_off(&self) -> bool {
        self.info.is_replica() && self.info.get("master_link_status") != Some("up")
    }
}

impl Vitals {
    pub fn read(client: &mut Client) -> Result<Self> {
        let deployment = client.deployment.clone();
        deployment.with_retries(|| {
            let (mut nodes, mut keys) = (BTreeMap::new(), 0);
            for address in deployment.masters() {
                let mut replies = client
                    .ask_node(&address, &[words("DBSIZE"), words("INFO"), words(("INFO", "commandstats"))])?;
                keys += client.decode::<u64>(replies.remove(0))?;
                let mut sections = replies.into_iter().map(|reply| decode::<Info>(reply).ok());
                let node = sections
                    .next()
                    .flatten()
                    .map(|info| Node { info, commands: sections.next().flatten().unwrap_or_default() });
                nodes.insert(address, node);
            }
            Ok(Self { nodes, keys, database: deployment.seed.database })
        })
    }

    /// The masters that answer INFO.
    pub fn known(&self) -> impl Iterator<Item = (&Address, &Node)> {
        self.nodes.iter().filter_map(|(address, node)| Some((address, node.as_ref()?)))
    }

    /// A master that refuses INFO.
    pub fn silent_node(&self) -> Option<&Address> {
        self.nodes.iter().find_map(|(address, node)| node.is_none().then_some(address))
    }

    /// The masters that are also in `earlier`, as they were and as they are.
    pub fn since<'v>(&'v self, earlier: &'v Self) -> impl Iterator<Item = (&'v Address, &'v Node, &'v Node)> {
        self.known()
            .filter_map(|(address, node)| Some((address, earlier.nodes.get(address)?.as_ref()?, node)))
    }

    /// `figure` of each master, or `None` unless all give it.
    pub fn each<T>(&self, figure: impl Fn(&Node) -> Option<T>) -> Option<Vec<T>> {
        self.nodes.values().map(|node| figure(node.as_ref()?)).collect()
    }

    /// The keys whose loss needs a cause. A replica does not count expiries, so there it is only those without a TTL.
    pub fn watched_keys(&self) -> u64 {
        let replicas = self.known().filter(|(_, node)| node.info.is_replica());
        let expiring =
            replicas.filter_map(|(_, node)| node.info.part(&format!("db{}", self.database), "expires"));
        self.keys.saturating_sub(expiring.sum())
    }

    /// Figures that every write to any database changes.
    pub fn writes(&self) -> Option<Vec<(u64, u64)>> {
        self.each(|node| {
            node.info.number("rdb_changes_since_last_save").zip(node.info.number("rdb_last_save_time"))
        })
    }

    /// The other databases that have keys, with their number.
    pub fn other_databases(&self) -> BTreeMap<i64, u64> {
        let mut others = BTreeMap::new();
        for (database, keys) in self.known().flat_map(|(_, node)| node.info.databases()) {
            *others.entry(database).or_default() += keys;
        }
        others.remove(&self.database);
        others
    }

    /// The value of an INFO field on each master that has it.
    pub fn values<'v>(&'v self, name: &'v str) -> impl Iterator<Item = &'v str> {
        self.known().filter_map(move |(_, node)| node.info.get(name))
    }
}
