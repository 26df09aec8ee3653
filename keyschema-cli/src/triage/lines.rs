//! Reads captures and logs a line at a time.

use std::io::{self, BufRead, Read};

use serde::Serialize;

use super::{
    capture::{self, Entry},
    logs::Logs,
    traffic::Traffic,
};

/// A longer line counts as unreadable, so that memory stays bounded.
const LONGEST_LINE: u64 = 16 << 20;
const MOST_PLACES: usize = 5;

#[derive(Default, Serialize)]
pub struct Lines {
    pub lines: u64,
    pub unreadable_lines: u64,
    /// The first few, as `file:line`. Their text may hold values.
    pub unreadable_at: Vec<String>,
}

impl Lines {
    pub fn read(
        &mut self,
        name: &str,
        mut input: impl BufRead,
        traffic: &mut Traffic<'_>,
        logs: &mut Logs,
    ) -> io::Result<()> {
        let (mut line, mut words, mut number) = (Vec::new(), Vec::new(), 0_u64);
        while input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            number += 1;
            let is_cut = line.len() as u64 == LONGEST_LINE && !line.ends_with(b"\n");
            if is_cut {
                input.skip_until(b'\n')?;
            }
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            let is_read = match capture::after_time(text) {
                _ if is_cut => false,
                Some(rest) => Entry::read(rest, &mut words).map(|entry| traffic.add(&entry)).is_some(),
                None => matches!(text, b"" | b"OK" | b"+OK") || logs.add(text),
            };
            if !is_read {
                self.unreadable_lines += 1;
                self.unreadable_at
                    .extend((self.unreadable_at.len() < MOST_PLACES).then(|| format!("{name}:{number}")));
            }
            line.clear();
        }
        self.lines += number;
        traffic.end_capture();
        Ok(())
    }
}
