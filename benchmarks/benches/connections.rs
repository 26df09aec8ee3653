//! keyschema's connections beside the `redis` crate's own, each with the fastest way that it has.

mod stats;

use std::time::Instant;

use keyschema::{
    Key,
    redis::{
        atomic, command, connect, connect_async, get_many, get_many_async, run_many, run_many_async, set_many,
    },
};
use redis::{Cmd, ConnectionLike, Pipeline, RedisResult, aio};
use test_servers::{Cluster, Server};
use tokio::{runtime::Runtime, task::JoinSet};

mod shop {
    keyschema::include_schema!("../schemas/shop.toml");
}

const ROUNDS: usize = 301;
const CALLS: u64 = 1000;
const TASKS: u64 = 50;

/// Prints the median time of each way. They take turns at random, so that neither a change in the machine's
/// speed nor cold caches favour one.
fn compare(work: &str, ways: [&mut dyn FnMut() -> RedisResult<()>; 2]) -> RedisResult<()> {
    if std::env::args().skip(1).any(|filter| filter != "--bench" && !work.contains(&filter)) {
        return Ok(());
    }
    let (mut turns, mut times) = ([0, 1].repeat(ROUNDS), [Vec::new(), Vec::new()]);
    fastrand::Rng::with_seed(1).shuffle(&mut turns);
    for way in turns {
        let start = Instant::now();
        ways[way]()?;
        times[way].push(start.elapsed().as_secs_f64() * 1e3);
    }
    let [own, client] = times.map(stats::median);
    println!("| {work} | {own:.2} ms | {client:.2} ms | {:.2} |", client / own);
    Ok(())
}

fn profiles() -> impl Iterator<Item = Key<shop::Profile>> {
    (0..CALLS).map(shop::Profile::key)
}

fn increment(id: u64) -> Cmd {
    command!(INCR(shop::UserAge::key(id)))
}

fn increments() -> Pipeline {
    let mut pipeline = redis::pipe();
    (0..CALLS).for_each(|id| _ = pipeline.add_command(increment(id)));
    pipeline
}

fn in_turn(con: &mut impl ConnectionLike) -> RedisResult<()> {
    (0..CALLS).try_for_each(|id| increment(id).exec(con))
}

/// Makes `CALLS` calls from so many `tasks`.
fn side_by_side<C: Clone + Send + 'static, F: Future<Output = RedisResult<()>> + Send + 'static>(
    runtime: &Runtime,
    (con, tasks): (&C, u64),
    call: fn(C, std::ops::Range<u64>) -> F,
) -> RedisResult<()> {
    let share = CALLS / tasks;
    runtime.block_on(async {
        let running: JoinSet<_> =
            (0..tasks).map(|task| call(con.clone(), task * share..(task + 1) * share)).collect();
        running.join_all().await.into_iter().collect()
    })
}

async fn commands(mut con: impl aio::ConnectionLike, ids: std::ops::Range<u64>) -> RedisResult<()> {
    for id in ids {
        increment(id).exec_async(&mut con).await?;
    }
    Ok(())
}

async fn checked_transactions(
    mut con: keyschema::redis::AsyncConnection,
    ids: std::ops::Range<u64>,
) -> RedisResult<()> {
    for user in ids.map(shop::User::new) {
        atomic!(SET(user.user_name(), "Lin"), INCR(user.user_age())).exec_async(&mut con).await?;
    }
    Ok(())
}

async fn transactions(mut con: impl aio::ConnectionLike, ids: std::ops::Range<u64>) -> RedisResult<()> {
    for user in ids.map(shop::User::new) {
        redis::pipe()
            .atomic()
            .set(user.user_name(), "Lin")
            .incr(user.user_age(), 1)
            .exec_async(&mut con)
            .await?;
    }
    Ok(())
}

fn calls(
    (place, url): (&str, String),
    runtime: &Runtime,
    sync: &mut impl ConnectionLike,
    shared: &(impl aio::ConnectionLike + Clone + Send + 'static),
) -> RedisResult<()> {
    let (own, own_shared) = (&mut connect(&*url)?, &runtime.block_on(connect_async(url))?);
    compare(&format!("{place}, sync | INCR in turn"), [&mut || in_turn(own), &mut || in_turn(sync)])?;
    for (work, tasks) in [("INCR in turn", 1), ("INCR from 50 tasks", TASKS)] {
        compare(
            &format!("{place}, async | {work}"),
            [&mut || side_by_side(runtime, (own_shared, tasks), commands), &mut || {
                side_by_side(runtime, (shared, tasks), commands)
            }],
        )?;
    }
    compare(
        &format!("{place}, async | transactions from 50 tasks"),
        [&mut || side_by_side(runtime, (own_shared, TASKS), checked_transactions), &mut || {
            side_by_side(runtime, (shared, TASKS), transactions)
        }],
    )
}

fn main() -> RedisResult<()> {
    let runtime = &tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    println!("| Connection | 1,000 of | keyschema | The client | Throughput ratio |\n|---|---|---|---|---|");

    let server = Server::standalone(&[]);
    let (sync, shared) =
        (&mut server.connect(), &mut runtime.block_on(server.client().get_multiplexed_async_connection())?);
    calls(("one server", server.url()), runtime, sync, shared)?;
    let (own, own_shared) =
        (&mut connect(server.url())?, &mut runtime.block_on(connect_async(server.url()))?);
    compare(
        "one server, sync | INCR in a pipeline",
        [&mut || increments().exec(own), &mut || increments().exec(sync)],
    )?;
    compare(
        "one server, async | INCR in a pipeline",
        [&mut || runtime.block_on(increments().exec_async(own_shared)), &mut || {
            runtime.block_on(increments().exec_async(shared))
        }],
    )?;

    let cluster = Cluster::start(&[]);
    let (sync, shared) = (
        &mut cluster.client().get_connection()?,
        &mut runtime.block_on(cluster.client().get_async_connection())?,
    );
    calls(("cluster", cluster.url()), runtime, sync, shared)?;
    let (own, own_shared) =
        (&mut connect(cluster.url())?, &mut runtime.block_on(connect_async(cluster.url()))?);
    set_many(own, profiles().zip(0..))?;
    let check = |values: Vec<Option<u64>>| assert!(values.into_iter().eq((0..CALLS).map(Some)));
    let mut piped = |commands: &mut dyn Iterator<Item = Cmd>| {
        let mut pipeline = redis::cluster::cluster_pipe();
        commands.for_each(|command| _ = pipeline.add_command(command));
        pipeline.query::<Vec<Option<u64>>>(sync)
    };
    compare(
        "cluster, sync | `get_many`, or `cluster_pipe`",
        [&mut || get_many(own, profiles()).map(check), &mut || {
            piped(&mut profiles().map(Cmd::get)).map(check)
        }],
    )?;
    compare(
        "cluster, sync | `run_many`, or `cluster_pipe`",
        [&mut || run_many::<u64>(own, (0..CALLS).map(increment)).map(drop), &mut || {
            piped(&mut (0..CALLS).map(increment)).map(drop)
        }],
    )?;
    compare(
        "cluster, async | `get_many`, or a split MGET",
        [&mut || runtime.block_on(get_many_async(own_shared, profiles())).map(check), &mut || {
            runtime.block_on(Cmd::mget(Vec::from_iter(profiles())).query_async(shared)).map(check)
        }],
    )?;
    compare(
        "cluster, async | `run_many`, or a task for each",
        [
            &mut || runtime.block_on(run_many_async::<u64>(own_shared, (0..CALLS).map(increment))).map(drop),
            &mut || side_by_side(runtime, (shared, CALLS), commands),
        ],
    )
}
