//! Reading 1,000 keys from three masters, in several ways.

mod stats;

use std::time::Instant;

use keyschema::redis::{get_many, get_many_async, set_many};
use redis::RedisResult;
use test_servers::Cluster;

mod shop {
    keyschema::include_schema!("../schemas/shop.toml");
}

const ROUNDS: usize = 301;

#[tokio::main(flavor = "current_thread")]
async fn main() -> RedisResult<()> {
    let cluster = Cluster::start(&[]);
    let (con, async_con) =
        (&mut cluster.client().get_connection()?, &mut cluster.client().get_async_connection().await?);
    let keys: Vec<_> = (0..1000).map(shop::Profile::key).collect();
    set_many(con, keys.iter().zip(0..))?;
    let expected: Vec<Option<u32>> = (0..1000).map(Some).collect();

    // In random order, so that neither a change in the machine's speed nor cold caches favour a way.
    let mut turns: Vec<_> = (0..7 * ROUNDS).map(|turn| turn % 7).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut turns);
    let mut times: [Vec<f64>; 7] = Default::default();
    for way in turns {
        let (start, mut values) = (Instant::now(), Vec::new());
        match way {
            0 => values = get_many(con, &keys)?,
            1 => values = redis::cmd("MGET").arg(&keys).query(con)?,
            2 => {
                values = keys
                    .iter()
                    .map(|key| redis::cmd("GET").arg(key).query(con))
                    .collect::<RedisResult<_>>()?
            }
            3 => values = get_many_async(async_con, &keys).await?,
            4 => values = redis::cmd("MGET").arg(&keys).query_async(async_con).await?,
            6 => {
                let mut pipeline = redis::cluster::cluster_pipe();
                for key in &keys {
                    pipeline.get(key);
                }
                values = pipeline.query(con)?;
            }
            _ => {
                for key in &keys {
                    values.push(redis::cmd("GET").arg(key).query_async(async_con).await?);
                }
            }
        }
        times[way].push(start.elapsed().as_secs_f64() * 1e3);
        assert_eq!(values, expected);
    }
    let medians = times.map(stats::median);
    println!("| connection | `get_many` | the client's split MGET | 1,000 GETs in turn |\n|---|---|---|---|");
    for (name, times) in ["sync", "async"].iter().zip(medians.chunks(3)) {
        println!("| {name} | {:.2} ms | {:.2} ms | {:.1} ms |", times[0], times[1], times[2]);
    }
    println!("\nthe sync `cluster_pipe`: {:.2} ms", medians[6]);
    Ok(())
}
