//! A cluster on loopback that lasts no longer than this process.

use std::{
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use keyschema_server::{Access, Server, Url, amounts::even_ranges};
use redis::ToRedisArgs;

/// Runs a server until standard input closes, which it does however this process ends, and then removes its folder.
const SUPERVISOR: &str = r#"trap '' INT HUP TERM QUIT; folder=$1; shift; "$@" & read -r _; kill -9 $! 2>/dev/null; wait; cd /; rm -rf "$folder""#;
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(20);

pub struct Cluster {
    pub nodes: Vec<Server>,
    supervisors: Vec<Child>,
}

fn find_program(named: Option<&Path>) -> Result<PathBuf> {
    let runs = |program: &PathBuf| {
        Command::new(program).arg("--version").output().is_ok_and(|output| output.status.success())
    };
    match named {
        // Each server runs in a folder of its own.
        Some(named) => Some(named.canonicalize().unwrap_or(named.to_owned()))
            .filter(runs)
            .with_context(|| format!("cannot run {}", named.display())),
        None => ["redis-server", "valkey-server"].map(PathBuf::from).into_iter().find(runs).context(
            "there is no redis-server or valkey-server on the PATH; install one, or name it with --server",
        ),
    }
}

fn ask<T: redis::FromRedisValue>(node: &Server, command: impl ToRedisArgs) -> Result<T> {
    node.connect()?
        .query(redis::Cmd::new().arg(command))
        .with_context(|| format!("cannot set up {}", node.address))
}

impl Cluster {
    pub fn start(program: Option<&Path>, masters: u16) -> Result<Self> {
        let (program, mut cluster) =
            (find_program(program)?, Self { nodes: Vec::new(), supervisors: Vec::new() });
        let mut first_ports = None;
        for (epoch, slots) in (1..).zip(even_ranges(masters)) {
            let ports = cluster.add_node(&program)?;
            let node = &cluster.nodes[epoch - 1];
            ask::<()>(node, ("CLUSTER", "ADDSLOTS", Vec::from_iter(slots)))?;
            ask::<()>(node, ("CLUSTER", "SET-CONFIG-EPOCH", epoch))?;
            // Also for the first node, which learns its own address that way.
            ask::<()>(node, ("CLUSTER", "MEET", "127.0.0.1", *first_ports.get_or_insert(ports)))?;
        }
        let start = Instant::now();
        for node in &cluster.nodes {
            while !ask::<String>(node, ("CLUSTER", "INFO"))?.contains("cluster_state:ok") {
                ensure!(
                    start.elapsed() < PATIENCE,
                    "the nodes have not formed a cluster within {} s",
                    PATIENCE.as_secs()
                );
                std::thread::sleep(PAUSE);
            }
        }
        Ok(cluster)
    }

    /// Returns its ports for clients and for other nodes.
    fn add_node(&mut self, program: &Path) -> Result<(u16, u16)> {
        let listeners = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
        let (port, bus_port) = (listeners[0].local_addr()?.port(), listeners[1].local_addr()?.port());
        drop(listeners);
        let folder = tempfile::Builder::new().prefix("keyschema-rehearse-").tempdir()?;
        let (log, mut command) = (folder.path().join("log"), Command::new("sh"));
        command.args(["-c", SUPERVISOR, "sh"]).arg(folder.path()).arg(program).current_dir(&folder);
        command.args([
            "--bind",
            "127.0.0.1",
            "--cluster-announce-ip",
            "127.0.0.1",
            "--cluster-enabled",
            "yes",
            "--save",
            "",
        ]);
        command.args(["--port", &port.to_string(), "--cluster-port", &bus_port.to_string()]);
        // Out of the reach of a signal to the whole job.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let output = fs::File::create(&log)?;
        self.supervisors.push(
            command
                .stdin(Stdio::piped())
                .stderr(output.try_clone()?)
                .stdout(output)
                .spawn()
                .context("cannot run sh")?,
        );
        let _ = folder.keep();

        let access = Access { cacert: None, identity: None, timeout: PATIENCE };
        let url = Url { text: &format!("redis://127.0.0.1:{port}"), option: "its URL", password: None };
        self.nodes.extend(access.servers([url])?);
        let start = Instant::now();
        loop {
            let said = fs::read_to_string(&log)?;
            if said.contains("Ready to accept") {
                return Ok((port, bus_port));
            } else if said.contains("FATAL")
                || said.contains("Address already in use")
                || start.elapsed() > PATIENCE
            {
                bail!(
                    "{} has not started; it must be of version 7 or later. It says: {}",
                    program.display(),
                    said.lines().last().unwrap_or("nothing")
                );
            }
            std::thread::sleep(PAUSE);
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for supervisor in &mut self.supervisors {
            // `wait` closes its standard input.
            let _ = supervisor.wait();
        }
    }
}
