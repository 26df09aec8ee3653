//! Watches a server with MONITOR while a command runs.

use std::{
    io::{self, Read},
    process::{Child, Command, ExitStatus},
    thread::JoinHandle,
};

use anyhow::{Context, Result, ensure};
use redis::Value;

use keyschema_server::{Connection, Server};

/// Gives the lines of MONITOR until the command has ended.
pub struct Monitor {
    monitor: Connection,
    /// Echoed after the child exits. Once MONITOR shows it, all of the child's commands have been seen.
    end_mark: String,
    line: io::Cursor<Vec<u8>>,
    has_ended: bool,
    waiter: JoinHandle<io::Result<ExitStatus>>,
}

impl Monitor {
    /// Starts MONITOR, and then `command`.
    pub fn start(server: &Server, command: &mut Command) -> Result<Self> {
        let server = server.in_first_database();
        let mut monitor = server.connect()?;
        ensure!(
            server.topology(&mut monitor)?.is_none(),
            "{} is part of a cluster, whose MONITOR never shows the commands that it refuses; run the command against a standalone server",
            server.address
        );
        monitor
            .query::<()>(&redis::cmd("MONITOR"))
            .with_context(|| format!("cannot watch {}", server.address))?;
        monitor.wait_without_limit()?;

        let mut child: Child =
            command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let end_mark = format!("keyschema-end-{:016x}", fastrand::u64(..));
        let (echo, closer) = (redis::cmd("ECHO").arg(&end_mark).take(), monitor.closer()?);
        let waiter = std::thread::spawn(move || {
            let status = child.wait();
            // Without the mark, the reader would wait for ever.
            if !server.connect().is_ok_and(|mut connection| connection.query::<()>(&echo).is_ok()) {
                closer.close();
            }
            status
        });
        Ok(Self { monitor, end_mark, line: io::Cursor::default(), has_ended: false, waiter })
    }

    /// Waits for the command, and gives its exit status as a shell would.
    pub fn finish(self) -> Result<u8> {
        drop(self.monitor);
        let status = self.waiter.join().ok().context("the command's end was missed")??;
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
            return Ok(128 + signal as u8);
        }
        Ok(status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX))
    }
}

impl Read for Monitor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.line.position() == self.line.get_ref().len() as u64 && !self.has_ended {
            let lost =
                |_| io::Error::other("the MONITOR connection was lost, so commands may have gone unseen");
            if let Value::SimpleString(line) = self.monitor.receive().map_err(lost)? {
                self.has_ended = line.contains(&self.end_mark);
                self.line =
                    io::Cursor::new(if self.has_ended { Vec::new() } else { (line + "\n").into_bytes() });
            }
        }
        self.line.read(buffer)
    }
}
