//! Redis Functions, and the types of a script's reply and times.

use std::time::Duration;

use fred::prelude::Config;
use keyschema::{
    ErrorOutcome, Outcome,
    redis::{AllowRepeats, Job, atomic, command, connect, connect_async, run_many},
};
use test_servers::{Cluster, Server};

use crate::{Result, values::UserId, with_fred};

/// Two versions of a service, whose libraries and functions have the same names.
mod old {
    keyschema::include_schema!("tests/cluster/functions/old.toml");
}

mod new {
    keyschema::include_schema!("tests/cluster/functions/new.toml");
}

mod replies {
    keyschema::include_schema!("tests/cluster/functions/replies.toml");
}

fn libraries(node: &Server) -> usize {
    node.run::<Vec<redis::Value>>("FUNCTION LIST").unwrap().len()
}

fn flush(cluster: &Cluster) {
    cluster.nodes.iter().for_each(|node| node.run::<()>("FUNCTION FLUSH").unwrap());
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn two_versions_run_side_by_side_and_neither_runs_a_namesake() -> Result {
    let cluster = Cluster::start(&[]);
    let namesake = "#!lua name=totals\nredis.register_function('add', function() return -1 end)";
    for node in &cluster.nodes {
        redis::cmd("FUNCTION").arg("LOAD").arg(namesake).exec(&mut node.connect())?;
    }
    let serve = |is_new: bool| {
        let con = &mut connect(cluster.url()).unwrap();
        for id in (0..20).cycle().take(200) {
            if is_new { new::Total::add(id) } else { old::Total::add(id) }.invoke(con).unwrap();
        }
    };
    std::thread::scope(|scope| {
        for is_new in [false, true] {
            scope.spawn(move || serve(is_new));
        }
    });
    let con = &mut connect(cluster.url())?;
    for id in 0..20 {
        assert_eq!(command!(GET(old::Total::key(id))).query::<u64>(con)?, 1010);
    }
    for node in &cluster.nodes {
        assert_eq!((libraries(node), node.run("FCALL add 0")?), (3, -1));
        assert!(node.calls_of("function|load") <= 5, "a library is loaded only while it is missing");
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn every_sender_loads_a_missing_library() -> Result {
    let cluster = Cluster::start(&[]);
    let (con, shared) = (&mut connect(cluster.url())?, &mut connect_async(cluster.url()).await?);
    let fred = with_fred::connect(Config::from_url_clustered(&cluster.url())?).await?;
    for id in [0, 1, 2, 3] {
        let (call, key) = (old::Total::add(id), old::Total::key(id));
        let repeating = &mut AllowRepeats(cluster.client().get_async_connection().await?);
        for sender in 1..=10 {
            flush(&cluster);
            let total = match sender {
                1 => call.invoke(con)?,
                2 => call.invoke_async(shared).await?,
                3 => call.invoke(&mut cluster.client().get_connection()?)?,
                4 => call.invoke_async(repeating).await?,
                5 => call.invoke(&mut cluster.owner(key.slot()).connect())?,
                6 => call.invoke_fred(&fred).await?,
                7 => keyschema::redis::try_atomic!(call, GET(key))?.query::<(i64, i64)>(con)?.1,
                8 => keyschema::fred::atomic!(call).query::<(i64,)>(&AllowRepeats(fred.clone())).await?.0,
                9 => atomic!(call).query_async::<(i64,)>(repeating).await?.0,
                _ => run_many::<i64>(con, [&call])?.remove(0)?,
            };
            assert_eq!(total, sender);
            assert!(sender > 4 || cluster.nodes.iter().all(|node| libraries(node) == 1), "{sender}");
        }
        flush(&cluster);
        let jobs = [Job::from(&call), new::Total::add(id).into(), command!(GET(key)).into()];
        assert_eq!(
            run_many(con, jobs)?.into_iter().collect::<redis::RedisResult<Vec<i64>>>()?,
            [11, 111, 111]
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_call_needs_only_its_own_node() -> Result {
    let mut cluster = Cluster::start(&["--cluster-require-full-coverage", "no"]);
    let (con, slot) = (&mut connect(cluster.url())?, old::Total::key(1).slot());
    cluster.nodes[(Cluster::owner_index(slot) + 2) % 3].stop();
    assert_eq!(old::Total::add(1).invoke(con)?, 1);
    let importing = cluster.half_migrate(slot, &[old::Total::key(1).as_bytes()]);
    importing.run::<()>("FUNCTION FLUSH")?;
    assert_eq!(old::Total::add(1).invoke(con)?, 2);
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn without_the_right_to_load_nothing_runs_until_someone_has() -> Result {
    let server = Server::standalone(&[]);
    server.run::<()>("ACL SETUSER service on nopass ~* +@all -function")?;
    let con = &mut connect(server.url().replace("//", "//service:any@"))?;
    let (call, error) = (new::Total::add(1), new::Total::add(1).invoke(con).unwrap_err());
    assert_eq!((error.code(), error.outcome()), (Some("NOPERM"), Outcome::NotRun));
    redis::cmd("FUNCTION").arg("LOAD").arg(call.source()).exec(&mut server.connect())?;
    assert_eq!(call.invoke(con)?, 100);
    let (keys, args) = (Vec::from_iter(call.keys()), Vec::from_iter(call.args()));
    let by_hand = redis::cmd("FCALL").arg((call.function(), keys.len(), keys, args)).clone();
    assert_eq!(by_hand.query::<i64>(&mut server.connect())?, 200);
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn a_reply_is_its_declared_type_or_an_error_that_names_the_script() -> Result {
    use replies::Any;
    let con = &mut connect(Cluster::shared().url())?;
    let fred = &with_fred::connect(Config::from_url_clustered(&Cluster::shared().url())?).await?;
    macro_rules! gives {
        ($script:ident, $reply:literal, $expected:expr) => {
            assert_eq!(Any::$script(1, $reply).invoke(con)?, $expected);
            assert_eq!(Any::$script(1, $reply).invoke_fred(fred).await?, $expected);
        };
    }
    gives!(count, "255", 255);
    gives!(ratio, r#""0.5""#, 0.5);
    gives!(user, "7", Some(UserId(7)));
    gives!(user, "false", None);
    gives!(pair, r#"["12", "3"]"#, ("12".to_owned(), 3));
    gives!(rows, r#"[["::1", "any:2"]]"#, Some(vec![("::1".parse()?, Any::key(2))]));
    gives!(rows, "[]", Some(vec![]));
    for (reply, expected) in [("true", true), ("false", false), ("0", false)] {
        assert_eq!(Any::flag(1, reply).invoke(con)?, expected);
    }
    for (error, expected) in [
        (
            Any::count(1, "-1").invoke(con).unwrap_err(),
            "`count` ran, but what it returned is not of the type `u8`",
        ),
        (Any::count(1, "false").invoke(con).unwrap_err(), "is nil"),
        (Any::ratio(1, "0.5").invoke(con).unwrap_err(), "cuts off the fraction"),
        (Any::pair(1, r#"[19.99, "3"]"#).invoke(con).unwrap_err(), "cuts off the fraction"),
        (Any::pair(1, "[1]").invoke(con).unwrap_err(), "a table of length 1, not 2"),
        (Any::rows(1, r#"[["::1", "other:2"]]"#).invoke(con).unwrap_err(), "not the name of a key"),
    ] {
        assert!(error.to_string().contains(expected) && error.outcome() == Outcome::MayHaveRun, "{error}");
    }
    assert_eq!(Any::count(1, "-1").erase().invoke::<i8>(con)?, -1);

    let times = Any::times(
        1,
        Duration::from_millis(1001),
        [Duration::ZERO, Duration::from_micros(1), Duration::from_secs(2)],
    );
    assert_eq!(times.invoke(con)?, [2, 0, 1, 2000]);
    Ok(())
}
