//! Any commands and script calls, for any slots.

#[cfg(feature = "lua")]
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use redis::{Cmd, FromRedisValue, RedisResult};

use super::{
    BatchConnection,
    fan_out::{Purpose, Reply, Request},
};
#[cfg(feature = "redis")]
use super::{
    connections::{AsyncBatchConnection, Holds},
    fan_out::each_async,
};
use crate::call::arguments::Words;

/// A command or a script call for [`run_many`]. Convert both with `into` to put them in one list.
#[derive(Clone, Debug)]
pub struct Job(Work);

#[derive(Clone, Debug)]
enum Work {
    Command(Cmd),
    #[cfg(feature = "lua")]
    Script(crate::ScriptCall),
}

impl From<Cmd> for Job {
    fn from(command: Cmd) -> Self {
        Self(Work::Command(command))
    }
}

impl From<&Cmd> for Job {
    fn from(command: &Cmd) -> Self {
        command.clone().into()
    }
}

#[cfg(feature = "lua")]
impl From<crate::ScriptCall> for Job {
    fn from(call: crate::ScriptCall) -> Self {
        Self(Work::Script(call))
    }
}

#[cfg(feature = "lua")]
impl From<&crate::ScriptCall> for Job {
    fn from(call: &crate::ScriptCall) -> Self {
        call.clone().into()
    }
}

/// Runs commands or script calls on all nodes at once, and gives a reply or an error for each, in their
/// order. Not atomic: one that fails does not stop the others.
///
/// After a timeout or a lost connection, a job may or may not have run. This function never sends it
/// again, but an async cluster connection does, unless its client has `retries(0)`.
///
/// The pipeline of the sync *cluster* connection drops all replies if one is an error. So there, jobs
/// that write go one at a time, unless `T` is `()`.
///
/// # Errors
/// If no node can be asked, or a script call has no key. Some jobs may have run.
pub fn run_many<T: FromRedisValue>(
    con: &mut impl BatchConnection,
    jobs: impl IntoIterator<Item: Into<Job>>,
) -> RedisResult<Vec<RedisResult<T>>> {
    let Plan { requests, by_digest } = Plan::of(jobs)?;
    let purpose = if size_of::<T>() == 0 { Purpose::RunEach } else { Purpose::AskEach };
    let replies = con.send(&requests, purpose)?;
    let (places, again) = unknown_scripts(&replies, by_digest);
    let later = con.send(&again, purpose);
    Ok(results(replies, &places, later))
}

/// [`run_many`], on an async connection. Slots run side by side, and the jobs of one slot in turn.
///
/// # Errors
/// As for `run_many`.
#[cfg(feature = "redis")]
pub async fn run_many_async<T: FromRedisValue>(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    jobs: impl IntoIterator<Item: Into<Job>>,
) -> RedisResult<Vec<RedisResult<T>>> {
    let (con, Plan { requests, by_digest }) = (con.connection().shared(), Plan::of(jobs)?);
    let replies = each_async(con, &requests).await;
    let (places, again) = unknown_scripts(&replies, by_digest);
    let later = Ok(each_async(con, &again).await);
    Ok(results(replies, &places, later))
}

struct Plan {
    requests: Vec<Request>,
    /// The script calls that are sent by their digest, each with its place.
    by_digest: Vec<(usize, Job)>,
}

impl Plan {
    fn of(jobs: impl IntoIterator<Item: Into<Job>>) -> RedisResult<Self> {
        let jobs: Vec<Job> = jobs.into_iter().map(Into::into).collect();
        let slots: Vec<_> = jobs.iter().map(Job::slot).collect();
        let mut plan = Self { requests: Vec::with_capacity(jobs.len()), by_digest: Vec::new() };
        #[cfg(feature = "lua")]
        let (mut loaded, last_in_slot) =
            (BTreeSet::new(), slots.iter().copied().zip(0..).collect::<BTreeMap<_, usize>>());
        for (job, slot) in jobs.into_iter().zip(slots) {
            let command = match job.0 {
                Work::Command(command) => command,
                #[cfg(feature = "lua")]
                Work::Script(call) => {
                    super::values::refuse(call.flaw())?;
                    // A call that is repeated after NOSCRIPT would run after the later jobs of its slot.
                    if loaded.insert((slot, call.digest())) && last_in_slot[&slot] != plan.requests.len() {
                        call.with_source::<Cmd>().finish()
                    } else {
                        let command = call.with_digest::<Cmd>().finish();
                        plan.by_digest.push((plan.requests.len(), call.into()));
                        command
                    }
                }
            };
            plan.requests.push(Request { command, slot });
        }
        Ok(plan)
    }
}

impl Job {
    /// For a command, a guess: most have their key first.
    fn slot(&self) -> u16 {
        let key = match &self.0 {
            Work::Command(command) => Words::iter(command).nth(1),
            #[cfg(feature = "lua")]
            Work::Script(call) => call.keys().next(),
        };
        crate::slot(key.unwrap_or_default())
    }

    fn with_source(self) -> Request {
        let slot = self.slot();
        match self.0 {
            Work::Command(command) => Request { command, slot },
            #[cfg(feature = "lua")]
            Work::Script(call) => Request { command: call.with_source::<Cmd>().finish(), slot },
        }
    }
}

/// The places of the calls whose node did not know their digest, and those calls with their source.
fn unknown_scripts(replies: &[Reply], calls: Vec<(usize, Job)>) -> (Vec<usize>, Vec<Request>) {
    let unknown = calls
        .into_iter()
        .filter(|&(place, _)| replies[place].as_ref().is_err_and(|error| error.code() == Some("NOSCRIPT")));
    unknown.map(|(place, call)| (place, call.with_source())).unzip()
}

fn results<T: FromRedisValue>(
    mut replies: Vec<Reply>,
    places: &[usize],
    later: RedisResult<Vec<Reply>>,
) -> Vec<RedisResult<T>> {
    let later = later.unwrap_or_else(|error| alloc::vec![Err(error); places.len()]);
    places.iter().zip(later).for_each(|(&place, reply)| replies[place] = reply);
    replies.into_iter().map(|reply| Ok(T::from_redis_value(reply?)?)).collect()
}
