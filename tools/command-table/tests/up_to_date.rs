//! The committed table against the server at hand.

use std::{collections::BTreeMap, process::Command};

const COMMITTED: &str = include_str!("../../../keyschema-compiler/src/analysis/commands/table.tsv");

fn live_table() -> String {
    let server = test_servers::Server::standalone(&[]);
    let output = Command::new(env!("CARGO_BIN_EXE_command-table")).arg(server.url()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn keys_by_name(table: &str) -> BTreeMap<&str, Vec<&str>> {
    let rows =
        table.lines().filter(|line| !line.starts_with('#')).map(|row| row.split('\t').collect::<Vec<_>>());
    // Arities and options grow between versions, and the table has the newest.
    rows.map(|columns| {
        (
            columns[0],
            columns[2..]
                .iter()
                .copied()
                .take_while(|column| {
                    !["needs ", "to ", "noscript"].iter().any(|start| column.starts_with(start))
                })
                .collect(),
        )
    })
    .collect()
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_table_has_this_servers_key_specs() {
    let live = live_table();
    let (live, committed) = (keys_by_name(&live), keys_by_name(COMMITTED));
    // A newer server may know more commands. Those are refused as unknown, which is safe.
    let known: Vec<_> =
        live.iter().filter_map(|(name, keys)| Some((name, keys, committed.get(name)?))).collect();
    assert!(known.len() > 350, "{}", known.len());
    for (name, live, committed) in known {
        assert_eq!(live, committed, "{name}");
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_table_has_values_scores_and_times_where_this_servers_docs_do() {
    let roles = |table: &str| -> Vec<(String, String)> {
        let rows =
            table.lines().filter_map(|row| Some((row.split('\t').next()?, row.split_once("\ttakes ")?.1)));
        let words = rows.flat_map(|(name, rest)| {
            rest.split('\t')
                .take(1)
                .flat_map(|roles| roles.split(' '))
                .map(|word| (name.to_owned(), word.to_owned()))
        });
        words.collect()
    };
    let (live, committed) = (roles(&live_table()), roles(COMMITTED));
    assert!(live.len() > 70, "{}", live.len());
    for role in live.iter().filter(|(name, _)| keys_by_name(COMMITTED).contains_key(name.as_str())) {
        assert!(committed.contains(role), "{role:?}");
    }
}
