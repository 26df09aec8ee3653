//! Any commands and script calls, for any slots.

use alloc::vec::Vec;

use redis::{Cmd, FromRedisValue, RedisResult};

#[cfg(feature = "redis")]
use super::AsyncBatchConnection;
use super::{
    BatchConnection, Holds,
    batch::pipeline_of,
    link::{Link, block_on, converted},
};

/// A command or a script call for [`run_many`]. Convert both with `into` to put them in one list.
#[derive(Clone, Debug)]
pub struct Job(Work);

#[derive(Clone, Debug)]
enum Work {
    Command(Cmd),
    #[cfg(feature = "lua")]
    Script(crate::script::Call),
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
impl<R> From<crate::ScriptCall<R>> for Job {
    fn from(script: crate::ScriptCall<R>) -> Self {
        Self(Work::Script(script.call))
    }
}

#[cfg(feature = "lua")]
impl<R> From<&crate::ScriptCall<R>> for Job {
    fn from(script: &crate::ScriptCall<R>) -> Self {
        Self(Work::Script(script.call.clone()))
    }
}

/// Runs commands or script calls on all nodes at once, and gives a reply or an error for each, in their
/// order. The jobs of one slot run in their order too.
///
/// Not atomic: a job that the server refuses does not stop the others. After one whose reply is lost, those of
/// its slot that have not been sent stay unsent. Each error has its own [`Outcome`](crate::Outcome).
///
/// # Errors
/// If a script call has no key. Nothing is sent then.
pub fn run_many<T: FromRedisValue>(
    con: &mut impl Holds<Connection: BatchConnection<impl Sized>>,
    jobs: impl IntoIterator<Item: Into<Job>>,
) -> RedisResult<Vec<RedisResult<T>>> {
    block_on(run(con.connection().transacts(), jobs.into_iter().map(Into::into).collect()))
}

/// [`run_many`], on an async connection.
///
/// # Errors
/// As for `run_many`.
#[cfg(feature = "redis")]
pub async fn run_many_async<T: FromRedisValue>(
    con: &mut impl Holds<Connection: AsyncBatchConnection<impl Sized>>,
    jobs: impl IntoIterator<Item: Into<Job>>,
) -> RedisResult<Vec<RedisResult<T>>> {
    let jobs = jobs.into_iter().map(Into::into).collect();
    run(con.connection().transacts(), jobs).await
}

#[cfg(not(feature = "lua"))]
async fn run<T: FromRedisValue>(mut link: impl Link, jobs: Vec<Job>) -> RedisResult<Vec<RedisResult<T>>> {
    let commands = pipeline_of(jobs.into_iter().map(|Job(Work::Command(command))| command));
    Ok(link.each(&commands).await.into_iter().map(converted).collect())
}

#[cfg(feature = "lua")]
async fn run<T: FromRedisValue>(mut link: impl Link, jobs: Vec<Job>) -> RedisResult<Vec<RedisResult<T>>> {
    // A call that is repeated because its code was missing runs last. So it goes without its code only if no later job can
    // depend on it: no command, whose keys may be anywhere on a standalone server, and no call in its slot.
    let (mut later_slots, mut has_later_command) = (alloc::collections::BTreeSet::new(), false);
    let (mut commands, mut by_name) = (Vec::with_capacity(jobs.len()), Vec::new());
    let mut loads = Vec::new();
    for (place, Job(work)) in jobs.into_iter().enumerate().rev() {
        commands.push(match work {
            Work::Command(command) => {
                has_later_command = true;
                command
            }
            Work::Script(call) => {
                super::errors::refuse(call.flaw())?;
                let slot = call.first_key().map(crate::slot);
                if has_later_command || !later_slots.insert(slot) {
                    load_once(&call, &mut link, &mut loads).await;
                    call.with_source::<Cmd>().finish()
                } else {
                    let command = call.by_name::<Cmd>().finish();
                    by_name.push((place, call));
                    command
                }
            }
        });
    }
    let mut replies = link.each(&pipeline_of(commands.into_iter().rev())).await;
    by_name.retain(|(place, _)| super::script::lacks_code(&replies[*place]));
    for (_, call) in &by_name {
        load_once(call, &mut link, &mut loads).await;
    }
    let again = pipeline_of(by_name.iter().map(|(_, call)| call.with_source::<Cmd>().finish()));
    for ((place, _), reply) in by_name.into_iter().zip(link.each(&again).await) {
        replies[place] = reply;
    }
    if let Some(cause) = loads.into_iter().find_map(|(_, load)| load.err()) {
        replies
            .iter_mut()
            .filter(|reply| super::script::lacks_code(reply))
            .for_each(|reply| *reply = Err(cause.clone()));
    }
    Ok(replies.into_iter().map(converted).collect())
}

/// Loads the library of `call`, unless that has been tried. A failure matters only if the library is missing.
#[cfg(feature = "lua")]
async fn load_once(
    call: &crate::script::Call,
    link: &mut impl Link,
    loads: &mut Vec<(&'static str, RedisResult<()>)>,
) {
    if call.function.is_some() && loads.iter().all(|(version, _)| *version != call.version()) {
        loads.push((call.version(), call.load(link).await));
    }
}
