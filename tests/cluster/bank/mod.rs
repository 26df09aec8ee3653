//! Transfers by every sender, while the cluster loses replies, pauses, reshards and fails over. Afterwards the
//! servers say how often each has run: once if it gave `Ok`, never if "not run", and else at most once.
//!
//! No master crashes here, since Redis itself can then lose writes that it has acknowledged.
//! `KEYSCHEMA_BANK_SEED` and `KEYSCHEMA_BANK_ROUNDS` choose another or a longer run.

mod faults;
mod tellers;

use std::{
    collections::{BTreeMap, HashMap},
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use keyschema::redis::{AllowRepeats, Connector, command};
use test_servers::Cluster;

use self::{
    faults::Faults,
    tellers::{Sender, Teller},
};
use crate::{Result, with_fred};

mod keys {
    keyschema::include_schema!("tests/cluster/bank/bank.toml");
}

const BRANCHES: u32 = 6;
const ACCOUNTS: u32 = 3;

#[derive(Clone, Copy, Debug)]
struct Transfer {
    id: u64,
    sender: Sender,
    branch: u32,
    from: u32,
    to: u32,
    amount: i64,
    /// Of its reply. A big one makes the server drop the connection.
    padding: u32,
}

/// What the caller was told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Told {
    Done,
    NotRun,
    MayHaveRun,
    Cancelled,
}

type Journal = Vec<(Transfer, Told)>;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Ends the tellers' work, also if a fault panics.
struct Closing<'a>(&'a AtomicBool);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// What the servers hold, wherever that contradicts `journal`.
fn contradictions(faults: &Faults<'_>, journal: &Journal) -> Result<Vec<String>> {
    // A write whose caller has given up could otherwise still be on its way.
    faults.drop_all_connections();
    let mut found = Vec::new();
    for number in 0..BRANCHES {
        let branch = keys::Branch::new(number);
        let con = &mut faults.master_of(branch.slot()).connect();
        redis::cmd("CONFIG").arg(("SET", "client-output-buffer-limit", "normal 0 0 0")).exec(con)?;
        let applied: HashMap<u64, i64> = command!(HGETALL(branch.applied())).query(con)?;
        let mut expected = [0; ACCOUNTS as usize];
        for (transfer, told) in journal.iter().filter(|(transfer, _)| transfer.branch == number) {
            let runs = match transfer.sender {
                Sender::SetMany => command!(EXISTS(branch.receipt(transfer.id))).query(con)?,
                _ => applied.get(&transfer.id).copied().unwrap_or(0),
            };
            if !matches!(
                (told, runs),
                (Told::Done, 1) | (Told::NotRun, 0) | (Told::MayHaveRun | Told::Cancelled, 0 | 1)
            ) {
                found.push(format!("{:?} said {told:?}, and ran {runs} times", transfer.sender));
            }
            expected[transfer.from as usize] -= runs * transfer.amount;
            expected[transfer.to as usize] += runs * transfer.amount;
        }
        for (account, expected) in (0..).zip(expected) {
            let balance: Option<i64> = command!(GET(branch.balance(account))).query(con)?;
            if balance.unwrap_or(0) != expected {
                found.push(format!(
                    "an update was lost: {} is {balance:?}, not {expected}",
                    branch.balance(account)
                ));
            }
        }
    }
    Ok(found)
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn every_transfer_runs_as_often_as_its_caller_was_told() -> Result {
    let (seed, rounds) = (setting("KEYSCHEMA_BANK_SEED", 1), setting("KEYSCHEMA_BANK_ROUNDS", 2));
    let (cluster, runtime) = (Cluster::with_replicas(&faults::OPTIONS), tokio::runtime::Runtime::new()?);
    let connector = Connector::new(cluster.nodes[0].client()).response_timeout(faults::PAUSE / 2);
    // One kind waits for faults to pass, and one gives up soon.
    let connectors = [connector.clone(), connector.retry_for(Duration::from_millis(20))];
    let shared = connectors.each_ref().map(|connector| runtime.block_on(connector.connect_async()).unwrap());
    let fred =
        runtime.block_on(with_fred::connect(fred::prelude::Config::from_url_clustered(&cluster.url())?))?;

    static IS_CLOSED: AtomicBool = AtomicBool::new(false);
    let mut tellers = (0..).map(|number| Teller::new(seed, number, &IS_CLOSED));
    let (mut faults, mut journal) = (Faults::new(&cluster, seed), Journal::new());
    let mut tasks: Vec<_> = shared
        .iter()
        .cycle()
        .zip(&mut tellers)
        .take(8)
        .map(|(con, teller)| runtime.spawn(teller.work_async(con.clone())))
        .collect();
    tasks.extend(tellers.next().map(|teller| runtime.spawn(teller.work_with_fred(fred))));
    std::thread::scope(|scope| {
        let (closing, cons) = (Closing(&IS_CLOSED), connectors.map(|connector| connector.connect().unwrap()));
        let threads: Vec<_> =
            cons.into_iter().zip(tellers).map(|(con, teller)| scope.spawn(|| teller.work(con))).collect();
        (0..rounds).for_each(|_| faults.round());
        drop(closing);
        journal.extend(threads.into_iter().flat_map(|thread| thread.join().unwrap()));
    });
    journal.extend(tasks.into_iter().flat_map(|task| runtime.block_on(task).unwrap()));

    let mut counts = BTreeMap::<_, u64>::new();
    journal.iter().for_each(|(transfer, told)| *counts.entry((*told, transfer.sender)).or_default() += 1);
    println!("seed {seed}, {} transfers: {counts:?}", journal.len());
    assert_eq!(contradictions(&faults, &journal)?, [""; 0]);
    for sender in Sender::ALL {
        assert!(counts.contains_key(&(Told::Done, sender)), "{sender:?} never got through");
    }
    for told in [Told::NotRun, Told::MayHaveRun, Told::Cancelled] {
        assert!(counts.keys().any(|&(said, _)| said == told), "no fault led to {told:?}");
    }
    for code in ["MOVED", "ASK"] {
        assert!(
            cluster.nodes.iter().chain(&cluster.replicas).any(|node| node.errors_of(code) > 0),
            "no {code}"
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_audit_finds_a_client_that_repeats() -> Result {
    let cluster = Cluster::start(&faults::OPTIONS);
    let client = redis::cluster::ClusterClient::builder([cluster.url()]).retries(3).build()?;
    let transfer = Transfer {
        id: 1,
        sender: Sender::Atomic,
        branch: 0,
        from: 0,
        to: 1,
        amount: 5,
        padding: faults::TOO_BIG,
    };
    let told = Told::of(&transfer.transaction().exec(&mut AllowRepeats(client.get_connection()?)));
    let found = contradictions(&Faults::new(&cluster, 0), &vec![(transfer, told)])?;
    assert!(found[0].starts_with("Atomic said MayHaveRun, and ran"), "{found:?}");
    Ok(())
}
