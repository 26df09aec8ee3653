//! Module commands on the servers that have them.

use keyschema::redis::{atomic, command, try_command};
use redis::Value;
use test_servers::{Product, Server};

use crate::Result;

keyschema::include_schema!("tests/cluster/with_tools/modules.toml");

#[test]
#[ignore = "needs Kvrocks: run scripts/test --all"]
fn json_bloom_and_tdigest_work_on_a_cluster() -> Result {
    let (server, user, other) = (Server::cluster_of_one(Product::Kvrocks, &[]), User::new(1), User::new(2));
    let con = &mut server.connect();
    command!(JSON.MSET(user.cart(), "$", "[1]", user.wishes(), "$", "[2]")).exec(con)?;
    let (is_new,): (bool,) =
        atomic!(JSON.ARRAPPEND(user.cart(), "$", 3).ignore(), BF.ADD(user.seen(), "sku3")).query(con)?;
    assert!(is_new && command!(BF.EXISTS(user.seen(), "sku3")).query::<bool>(con)?);
    assert_eq!(
        command!(JSON.MGET(user.cart(), user.wishes(), "$")).query::<Vec<String>>(con)?,
        ["[[1,3]]", "[[2]]"]
    );

    command!(TDIGEST.CREATE(user.today())).exec(con)?;
    command!(TDIGEST.ADD(user.today(), 5, 40, 7)).exec(con)?;
    command!(TDIGEST.MERGE(user.ever(), user.today())).exec(con)?;
    assert_eq!(command!(TDIGEST.MAX(user.ever())).query::<f64>(con)?, 40.0);

    assert!(try_command!(JSON.MSET(user.cart(), "$", 1, other.cart(), "$", 2)).is_err());
    let refusal = server.run::<()>("JSON.MSET user:{1}:cart $ 1 user:{2}:cart $ 2").unwrap_err();
    assert_eq!(refusal.code(), Some("CROSSSLOT"));
    Ok(())
}

#[test]
#[ignore = "needs Redis 8: run scripts/test --all"]
fn vector_sets_work_on_a_cluster() -> Result {
    let (server, user) = (Server::cluster_of_one(Product::Redis8, &[]), User::new(1));
    let con = &mut server.connect();
    atomic!(
        for (name, vector) in [("tea", [1, 0]), ("rum", [0, 1])] {
            VADD(user.taste(), "VALUES", 2, &vector, name).ignore()
        },
        INCR(user.visits()),
    )
    .exec(con)?;
    assert_eq!(
        command!(VSIM(user.taste(), "VALUES", 2, 1, 9, "COUNT", 1)).query::<Vec<String>>(con)?,
        ["rum"]
    );
    Ok(())
}

/// The rows that docs/commands.md calls confirmed have their first key where Kvrocks has it.
#[test]
#[ignore = "needs Kvrocks: run scripts/test --all"]
fn kvrocks_confirms_the_rows_that_the_docs_say() -> Result {
    let server = Server::of(Product::Kvrocks);
    let rows = include_str!("../../../keyschema-compiler/src/analysis/commands/modules.tsv").lines();
    let mut unconfirmed = Vec::new();
    for row in rows.filter(|row| ["JSON.", "BF.", "TDIGEST."].iter().any(|module| row.starts_with(module))) {
        let [name, _, place, ..] = row.split('\t').collect::<Vec<_>>()[..] else { continue };
        if name.starts_with("JSON.DEBUG") {
            continue;
        }
        match server.run::<Vec<Option<Vec<Value>>>>(&format!("COMMAND INFO {name}"))?.pop().flatten() {
            Some(info) => {
                let [first, last, step] =
                    [3, 4, 5].map(|at| redis::from_redis_value_ref::<i64>(&info[at]).unwrap());
                let theirs = match last {
                    // Kvrocks works these out for each call. The test above sends one.
                    0 if name == "TDIGEST.MERGE" => continue,
                    0.. => format!("at {first}:"),
                    _ if step > 1 => format!("rest {first} {step} 0:"),
                    _ => format!("rest {first} {step} {}:", -last - 1),
                };
                assert!(place.starts_with(&theirs), "{name}: {place}, but Kvrocks has {theirs}");
            }
            None => unconfirmed.push(name),
        }
    }
    assert_eq!(
        unconfirmed.join(" "),
        "BF.LOADCHUNK BF.SCANDUMP TDIGEST.BYRANK TDIGEST.BYREVRANK TDIGEST.CDF TDIGEST.RANK TDIGEST.REVRANK TDIGEST.TRIMMED_MEAN"
    );
    Ok(())
}
