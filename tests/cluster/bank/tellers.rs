//! Makes transfers by each sender, and notes what the caller was told.

use std::{
    future::poll_fn,
    pin::pin,
    sync::atomic::{AtomicBool, Ordering},
    task::Poll,
    time::Duration,
};

use keyschema::{
    ErrorOutcome, Key, Outcome, ScriptCall,
    redis::{
        AsyncConnection, Connection, Transaction, atomic, command, optimistic, run_many, run_many_async,
        set_many, set_many_async,
    },
};
use redis::{Commands, RedisError, RedisResult};

use super::{ACCOUNTS, BRANCHES, Journal, Told, Transfer, faults::TOO_BIG, keys};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sender {
    Command,
    Atomic,
    Optimistic,
    Script,
    RunMany,
    SetMany,
    /// `redis::pipe().atomic()`, and on a sync connection `redis::transaction` with its WATCH.
    Pipe,
    Fred,
}

impl Sender {
    pub const ALL: [Self; 8] = [
        Self::Command,
        Self::Atomic,
        Self::Optimistic,
        Self::Script,
        Self::RunMany,
        Self::SetMany,
        Self::Pipe,
        Self::Fred,
    ];
}

enum Refused {
    InsufficientFunds,
    Redis(RedisError),
}

impl From<RedisError> for Refused {
    fn from(error: RedisError) -> Self {
        Self::Redis(error)
    }
}

impl ErrorOutcome for Refused {
    fn outcome(&self) -> Outcome {
        if let Self::Redis(error) = self { error.outcome() } else { Outcome::NotRun }
    }
}

impl Told {
    pub fn of<T>(result: &Result<T, impl ErrorOutcome>) -> Self {
        match result.as_ref().map_err(ErrorOutcome::outcome) {
            Ok(_) => Self::Done,
            Err(Outcome::NotRun) => Self::NotRun,
            Err(Outcome::MayHaveRun) => Self::MayHaveRun,
        }
    }
}

impl Transfer {
    fn script(&self) -> ScriptCall {
        keys::Branch::new(self.branch).transfer(self.from, self.to, self.id, self.amount, self.padding)
    }

    fn command(&self) -> redis::Cmd {
        command!(HINCRBY(keys::Applied::key(self.branch), self.id, 1))
    }

    pub fn transaction(&self) -> Transaction {
        let branch = keys::Branch::new(self.branch);
        atomic!(
            DECRBY(branch.balance(self.from), self.amount),
            INCRBY(branch.balance(self.to), self.amount),
            branch.transfer(self.from, self.to, self.id, 0, self.padding),
        )
    }

    fn pipe(&self) -> redis::Pipeline {
        let (branch, mut pipe) = (keys::Branch::new(self.branch), redis::pipe());
        pipe.atomic().decr(branch.balance(self.from), self.amount).incr(branch.balance(self.to), self.amount);
        pipe.add_command(self.command());
        pipe
    }

    fn watched_by_hand(&self, con: &mut Connection) -> RedisResult<()> {
        let [from, to] = [self.from, self.to].map(|account| keys::Balance::key(self.branch, account));
        let result = redis::transaction(con, &[&from], |con, pipe| {
            let balance = con.get::<_, Option<i64>>(&from)?.unwrap_or(0);
            pipe.set(&from, balance - self.amount)
                .incr(&to, self.amount)
                .add_command(self.command())
                .query(con)
        });
        // After an error, `redis::transaction` leaves its WATCH behind.
        redis::cmd("UNWATCH").exec(con).and(result)
    }

    fn receipt(&self) -> [(Key<keys::Receipt>, u8); 1] {
        [(keys::Receipt::key(self.branch, self.id), 1)]
    }
}

/// It writes whole balances, so it loses another's update unless it is serializable.
macro_rules! by_what_is_read {
    ($transfer:ident, $branch:ident) => {
        optimistic!(
            let from: Option<i64> = GET($branch.balance($transfer.from));
            let to: Option<i64> = GET($branch.balance($transfer.to));
            if from.unwrap_or(0) < -1000 { return Err(Refused::InsufficientFunds) }
            SET($branch.balance($transfer.from), from.unwrap_or(0) - $transfer.amount),
            SET($branch.balance($transfer.to), to.unwrap_or(0) + $transfer.amount),
            $branch.transfer($transfer.from, $transfer.to, $transfer.id, 0, $transfer.padding),
        )
    };
}

pub struct Teller {
    rng: fastrand::Rng,
    next_id: u64,
    is_closed: &'static AtomicBool,
    journal: Journal,
}

impl Teller {
    pub fn new(seed: u64, number: u64, is_closed: &'static AtomicBool) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(seed << 8 | number),
            next_id: number << 32,
            is_closed,
            journal: Vec::new(),
        }
    }

    /// The transfers of the next call, unless the bank has closed.
    fn next(&mut self, senders: &[Sender]) -> Option<Vec<Transfer>> {
        let sender = senders[self.rng.usize(..senders.len())];
        let transfer = |_| {
            self.next_id += 1;
            let (branch, from) = (self.rng.u32(..BRANCHES), self.rng.u32(..ACCOUNTS));
            let amount =
                if matches!(sender, Sender::Command | Sender::SetMany) { 0 } else { self.rng.i64(1..100) };
            let (to, padding) = (
                (from + self.rng.u32(1..ACCOUNTS)) % ACCOUNTS,
                if self.rng.u16(..500) == 0 { TOO_BIG } else { 0 },
            );
            Transfer { id: self.next_id, sender, branch, from, to, amount, padding }
        };
        (!self.is_closed.load(Ordering::Relaxed))
            .then(|| (0..if sender == Sender::RunMany { 8 } else { 1 }).map(transfer).collect())
    }

    pub fn work(mut self, mut con: Connection) -> Journal {
        while let Some(transfers) = self.next(&Sender::ALL[..7]) {
            let (transfer, branch, con) = (transfers[0], keys::Branch::new(transfers[0].branch), &mut con);
            let told = match transfer.sender {
                Sender::Command => vec![Told::of(&transfer.command().exec(con))],
                Sender::Atomic => vec![Told::of(&transfer.transaction().exec(con))],
                Sender::Optimistic => vec![Told::of(&by_what_is_read!(transfer, branch).exec(con))],
                Sender::RunMany => {
                    in_order(&transfers, &run_many(con, transfers.iter().map(Transfer::script)).unwrap())
                }
                Sender::SetMany => vec![Told::of(&set_many(con, transfer.receipt()))],
                Sender::Pipe => vec![Told::of(&transfer.watched_by_hand(con))],
                Sender::Script | Sender::Fred => vec![Told::of(&transfer.script().invoke::<()>(con))],
            };
            self.journal.extend(transfers.into_iter().zip(told));
            std::thread::sleep(Duration::from_millis(1));
        }
        self.journal
    }

    pub async fn work_async(mut self, mut con: AsyncConnection) -> Journal {
        while let Some(transfers) = self.next(&Sender::ALL[..7]) {
            let (transfer, branch, con) = (transfers[0], keys::Branch::new(transfers[0].branch), &mut con);
            let call = async {
                match transfer.sender {
                    Sender::Command => vec![Told::of(&transfer.command().exec_async(con).await)],
                    Sender::Atomic => vec![Told::of(&transfer.transaction().exec_async(con).await)],
                    Sender::Optimistic => {
                        vec![Told::of(&by_what_is_read!(transfer, branch).exec_async(con).await)]
                    }
                    Sender::RunMany => {
                        let jobs = Vec::from_iter(transfers.iter().map(Transfer::script));
                        in_order(&transfers, &run_many_async(con, jobs).await.unwrap())
                    }
                    Sender::SetMany => vec![Told::of(&set_many_async(con, transfer.receipt()).await)],
                    Sender::Pipe => vec![Told::of(&transfer.pipe().exec_async(con).await)],
                    Sender::Script | Sender::Fred => {
                        vec![Told::of(&transfer.script().invoke_async::<()>(con).await)]
                    }
                }
            };
            let awaits = if self.rng.u8(..10) == 0 { self.rng.usize(1..5) } else { usize::MAX };
            let told =
                cancelled_after(awaits, call).await.unwrap_or_else(|| vec![Told::Cancelled; transfers.len()]);
            self.journal.extend(transfers.into_iter().zip(told));
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        self.journal
    }

    pub async fn work_with_fred(mut self, client: fred::clients::Client) -> Journal {
        while let Some(transfers) = self.next(&[Sender::Fred]) {
            let (script, limit) = (transfers[0].script(), Duration::from_secs(1));
            let result = tokio::time::timeout(limit, script.invoke_fred::<()>(&client)).await;
            self.journal.push((transfers[0], result.map_or(Told::Cancelled, |result| Told::of(&result))));
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        self.journal
    }
}

/// What each of a batch's `transfers` was told. Those of one branch must have run in their order.
fn in_order(transfers: &[Transfer], replies: &[RedisResult<(u64, String)>]) -> Vec<Told> {
    for branch in 0..BRANCHES {
        let own = transfers.iter().zip(replies).filter(|(transfer, _)| transfer.branch == branch);
        assert!(own.filter_map(|(_, reply)| Some(reply.as_ref().ok()?.0)).is_sorted(), "{transfers:?}");
    }
    replies.iter().map(Told::of).collect()
}

/// Drops `call` once it has had to wait so many times.
async fn cancelled_after<T>(mut awaits: usize, call: impl Future<Output = T>) -> Option<T> {
    let mut call = pin!(call);
    poll_fn(|context| {
        let progress = call.as_mut().poll(context);
        awaits -= 1;
        if progress.is_pending() && awaits == 0 { Poll::Ready(None) } else { progress.map(Some) }
    })
    .await
}
