//! `migrate`, between real servers.

mod checks;
mod copies;
pub mod data;
mod faults;
mod follow;
mod guide;
mod in_place;
mod locks;
mod overwrites;
mod plans;
mod renames;
mod surprises;

use std::{
    fs::File,
    process::{Child, Command},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use serde_json::Value;
use test_servers::{Server, wait_until};

use crate::{Folder, Run, command, finish};

/// Two schemas, and a place for what a run writes.
pub struct Change {
    folder: Arc<Folder>,
    schemas: [String; 2],
}

impl Change {
    pub fn new(old: &str, new: &str) -> Self {
        let folder = Arc::new(Folder::new());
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
        command.args(&self.schemas).args(options.split(' '));
        // Only the tests that are about it wait for quiet.
        if !options.contains("--quiet-for") {
            command.args(["--quiet-for", "0"]);
        }
        command
    }

    /// Starts `--follow`, and waits until it has caught up.
    pub fn follow(&self, options: &str) -> Running {
        let mut running = self.start(&format!("{options} --apply --follow"));
        running.await_words("following: lag");
        running
    }

    pub fn run(&self, options: &str) -> Run {
        finish(&mut self.command(options), b"")
    }

    pub fn start(&self, options: &str) -> Running {
        static RUNS: AtomicU32 = AtomicU32::new(0);
        let run = RUNS.fetch_add(1, Ordering::Relaxed);
        let [out, err] = ["out", "err"].map(|name| self.folder.path(&format!("{name}{run}")));
        let child = self
            .command(options)
            .stdout(File::create(&out).unwrap())
            .stderr(File::create(&err).unwrap())
            .spawn()
            .unwrap();
        Running { child, out, err, _folder: Arc::clone(&self.folder) }
    }
}

/// Killed when dropped.
pub struct Running {
    child: Child,
    out: String,
    err: String,
    _folder: Arc<Folder>,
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

    /// Sends SIGINT, and waits for the end.
    pub fn finish(self) -> Run {
        self.signal("INT");
        self.end()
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

pub fn ends(source: &Server, target: &Server) -> String {
    format!("--url {} --to {} --format json", source.url(), target.url())
}

/// A server with `count` strings.
fn filled(count: u32) -> Server {
    let source = Server::standalone(&[]);
    data::many(std::slice::from_ref(&source), count);
    source
}

/// Checks that a run has ended with status 2, and has said `words`.
#[track_caller]
pub fn assert_stopped(run: Run, words: &str) {
    let err = run.exits(2).err;
    assert!(err.contains(words), "{err}");
}

/// "KIND KEY" for each problem in a JSON report.
pub fn problems(run: &Run) -> Vec<String> {
    listed(run, "problems")
}

fn listed(run: &Run, field: &str) -> Vec<String> {
    let of_kind = |problem: &Value| {
        let keys = problem["keys"].as_array().unwrap().iter();
        Vec::from_iter(
            keys.map(|key| format!("{} {}", problem["kind"].as_str().unwrap(), key["key"].as_str().unwrap())),
        )
    };
    run.json()[field].as_array().unwrap().iter().flat_map(of_kind).collect()
}
