//! `docs/moving-to-a-cluster.md`, step by step: a shop at work on one server ends on three masters.

use std::{
    io::Write,
    sync::atomic::{AtomicBool, AtomicU64, Ordering},
};

use keyschema_compiler::{
    Source,
    analysis::mapping::{Mapped, Mapping},
    describe,
};
use redis::{ConnectionLike, cmd};
use test_servers::{Cluster, Server, wait_until};

use super::{Change, data::snapshot};
use crate::{Folder, keyschema};

/// One customer's visit. `name` gives the name by which the code knows a key.
fn visit(con: &mut dyn ConnectionLike, id: u64, name: &dyn Fn(String) -> String) {
    let (user, order) = (
        |part| name(format!("user:{}:{part}", 1000 + id % 50)),
        |part| name(format!("order:{}:{part}", 70_000 + id)),
    );
    cmd("MSET").arg((user("name"), "Ann", user("city"), "Oslo")).exec(con).unwrap();
    cmd("MGET").arg((user("name"), user("city"))).exec(con).unwrap();
    let mut pay = redis::pipe();
    pay.atomic().set_ex(order("status"), "paid", 9000).rpush(order("audit"), "paid");
    // As bytes, since the sync cluster connection takes no `Pipeline`.
    let replies = con.req_packed_commands(&pay.get_packed_pipeline(), 3, 1).unwrap();
    assert!(matches!(replies[..], [redis::Value::Array(_)]), "{replies:?}");
    cmd("INCR").arg(name("orders".to_owned())).exec(con).unwrap();
}

/// The guide's line that starts so, as arguments.
fn step(start: &str, values: &[(&str, &str)]) -> Vec<String> {
    let guide = std::fs::read_to_string("../docs/moving-to-a-cluster.md").unwrap();
    let line = guide
        .lines()
        .find(|line| line.starts_with(start))
        .unwrap_or_else(|| panic!("the guide has no `{start}`"));
    let value = |word: &str| {
        values.iter().find(|(name, _)| *name == word).map_or(word, |(_, value)| value).to_owned()
    };
    line.split_whitespace().skip(1).take_while(|word| *word != "#").map(value).collect()
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_shop_at_work_ends_on_three_masters() {
    let (old, cluster, folder) = (Server::standalone(&[]), Cluster::start(&[]), Folder::new());
    let files = ["capture.txt", "old.toml", "keys.toml", "keys.py"].map(|name| (name, folder.path(name)));
    let urls = [("redis://OLD", old.url()), ("redis://CLUSTER", cluster.nodes[0].url())];
    let values = Vec::from_iter(files.iter().chain(&urls).map(|(name, value)| (*name, value.as_str())));
    let run = |start| keyschema(&Vec::from_iter(step(start, &values).iter().map(String::as_str)));

    let (monitor, mut capture) = (&mut old.connect(), std::fs::File::create(&files[0].1).unwrap());
    cmd("MONITOR").exec(monitor).unwrap();
    (0..100).for_each(|id| visit(&mut old.connect(), id, &|key| key));
    old.run::<()>("ECHO end").unwrap();
    let lines = std::iter::repeat_with(|| {
        redis::from_redis_value::<String>(monitor.recv_response().unwrap()).unwrap()
    });
    lines.take_while(|line| !line.contains("ECHO")).for_each(|line| writeln!(capture, "{line}").unwrap());

    run("keyschema triage capture.txt  ").exits(1);
    for start in [
        "keyschema triage capture.txt --draft --out",
        "keyschema triage capture.txt --draft --tagged",
        "keyschema audit --url redis://OLD",
        "keyschema check",
        "keyschema generate",
    ] {
        run(start).exits(0);
    }
    assert!(run("keyschema migrate").exits(0).out.contains("Nothing was written"));

    let texts = [1, 2].map(|at| std::fs::read_to_string(&files[at].1).unwrap());
    let (change, visits, is_paused) =
        (Change::new(&texts[0], &texts[1]), AtomicU64::new(100), AtomicBool::new(false));
    let follow =
        step("keyschema migrate old.toml keys.toml --url redis://OLD --to redis://CLUSTER --apply", &values);
    let mut running = change.start(&follow[3..].join(" "));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let con = &mut old.connect();
            while !is_paused.load(Ordering::Relaxed) && visits.load(Ordering::Relaxed) < 3000 {
                visit(con, visits.fetch_add(1, Ordering::Relaxed), &|key| key);
            }
        });
        running.await_words("following");
        wait_until("the shop has worked", || visits.load(Ordering::Relaxed) > 300);
        is_paused.store(true, Ordering::Relaxed);
    });
    running.signal("INT");
    running.end().exits(0);
    run("keyschema migrate old.toml keys.toml --url redis://OLD --to redis://CLUSTER --verify").exits(0);

    let [before, after] = texts.map(|text| describe(Source::new("keys.toml", text)).unwrap());
    let mapping = Mapping::new(&before, &after);
    let name = |key: String| {
        if let Mapped::To(name) = mapping.map(key.as_bytes()) {
            String::from_utf8(name).unwrap()
        } else {
            panic!("{key}")
        }
    };
    let (con, earlier) = (&mut cluster.client().get_connection().unwrap(), visits.into_inner());
    (earlier..earlier + 50).for_each(|id| visit(con, id, &name));
    assert_eq!(cmd("GET").arg("orders").query(con), Ok(earlier + 50));
    assert_eq!(snapshot(&cluster.nodes).len() as u64, 2 * 50 + 2 * (earlier + 50) + 1);
    run("keyschema audit --url redis://CLUSTER").exits(0);
    for node in &cluster.nodes {
        assert!(!node.run::<String>("INFO errorstats").unwrap().contains("errorstat_CROSSSLOT"));
        assert!(node.calls_of("exec") > 0);
    }
}
