//! The released flags and JSON fields, which `tests/frozen/command_line.toml` holds.

use std::collections::BTreeMap;

use serde::Deserialize;
use test_servers::Server;

use crate::{Folder, command, finish, rehearse};

#[derive(Deserialize)]
struct Frozen {
    files: BTreeMap<String, String>,
    calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    line: String,
    status: i32,
    json: BTreeMap<String, serde_json::Value>,
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn the_frozen_calls() {
    let frozen: Frozen =
        toml::from_str(&std::fs::read_to_string("../tests/frozen/command_line.toml").unwrap()).unwrap();
    let (folder, source, target) = (Folder::new(), Server::standalone(&[]), Server::standalone(&[]));
    source.run::<()>("SET user:7:name Lin").unwrap();
    frozen.files.iter().for_each(|(name, text)| drop(folder.write(name, text)));
    for Call { line, status, json } in frozen.calls {
        let line = line.replace("SOURCE", &source.url()).replace("TARGET", &target.url());
        let line = line.replace("PROGRAM", &rehearse::server()).replacen(' ', " --format json ", 1);
        let report = finish(command(&Vec::from_iter(line.split(' '))).current_dir(folder.path("")), b"")
            .exits(status)
            .json();
        for (pointer, value) in json {
            assert_eq!(report.pointer(&pointer), Some(&value), "{line}: {pointer}");
        }
    }
}
