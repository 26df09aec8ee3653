//! The committed table against the server at hand.

use std::{collections::BTreeMap, process::Command};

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
    let server = test_servers::Server::standalone(&[]);
    let output = Command::new(env!("CARGO_BIN_EXE_command-table")).arg(server.url()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let live = String::from_utf8(output.stdout).unwrap();
    let (live, committed) = (
        keys_by_name(&live),
        keys_by_name(include_str!("../../../keyschema-compiler/src/analysis/commands/table.tsv")),
    );
    // A newer server may know more commands. Those are refused as unknown, which is safe.
    let known: Vec<_> =
        live.iter().filter_map(|(name, keys)| Some((name, keys, committed.get(name)?))).collect();
    assert!(known.len() > 350, "{}", known.len());
    for (name, live, committed) in known {
        assert_eq!(live, committed, "{name}");
    }
}
