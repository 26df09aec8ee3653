//! `migrate`, between real servers.

mod copies;
pub mod data;
mod faults;
mod follow;
mod guide;
mod in_place;
mod plans;

use std::{
    fs::File,
    process::{Child, Command},
};

use serde_json::Value;
use test_servers::wait_until;

use crate::{Folder, Run, command, finish};

/// Two schemas, and a place for what a run writes.
pub struct Change {
    folder: Folder,
    schemas: [String; 2],
}

impl Change {
    fn new(old: &str, new: &str) -> Self {
        let folder = Folder::new();
        Self { schemas: [folder.write("old.toml", old), folder.write("new.toml", new)], folder }
    }

    /// The one that `data::renamed` makes.
    pub fn of_things() -> Self {
        Self::new(
            "fields.name = 'str'\nkeys.thing = 'thing:<name>'",
            "fields.name = 'str'\nkeys.thing = 'thing:{<name>}:data'",
        )
    }

    fn reversed(mut self) -> Self {
        self.schemas.reverse();
        self
    }

    fn command(&self, options: &str) -> Command {
        let mut command = command(&["migrate"]);
        command
            .args(&self.schemas)
            .args(options.split(' '))
            .env("XDG_CACHE_HOME", self.folder.path("cache"))
            .env("HOME", self.folder.path(""));
        command
    }

    pub fn run(&self, options: &str) -> Run {
        finish(&mut self.command(options), b"")
    }

    pub fn start(&self, options: &str) -> Running {
        let [out, err] = ["out", "err"].map(|name| self.folder.path(name));
        let child = self
            .command(options)
            .stdout(File::create(&out).unwrap())
            .stderr(File::create(&err).unwrap())
            .spawn()
            .unwrap();
        Running { child, out, err }
    }
}

/// Killed when dropped.
pub struct Running {
    child: Child,
    out: String,
    err: String,
}

impl Running {
    pub fn await_words(&mut self, words: &str) {
        wait_until(words, || {
            let said = [&self.out, &self.err].map(|path| std::fs::read_to_string(path).unwrap()).concat();
            assert!(said.contains(words) || self.child.try_wait().unwrap().is_none(), "{said}");
            said.contains(words)
        });
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn end(mut self) -> Run {
        wait_until("it ends", || self.child.try_wait().unwrap().is_some());
        let [out, err] = [&self.out, &self.err].map(|path| std::fs::read_to_string(path).unwrap());
        Run { status: self.child.wait().unwrap().code().unwrap(), out, err }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// "KIND KEY" for each problem in a JSON report.
pub fn problems(run: &Run) -> Vec<String> {
    let of_kind = |problem: &Value| {
        let keys = problem["keys"].as_array().unwrap().iter();
        Vec::from_iter(
            keys.map(|key| format!("{} {}", problem["kind"].as_str().unwrap(), key["key"].as_str().unwrap())),
        )
    };
    run.json()["problems"].as_array().unwrap().iter().flat_map(of_kind).collect()
}
