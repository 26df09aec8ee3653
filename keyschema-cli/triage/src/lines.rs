//! Reads captures and logs a line at a time.

use std::io::{self, BufRead, Read};

use serde::Serialize;

use super::{
    capture::{self, Entry},
    logs::{Logs, Record},
    traffic::Traffic,
};

/// Of a longer line only the start of each word is kept, so that memory stays bounded.
const MAX_LINE_BYTES: u64 = 16 << 20;
const MAX_WORD_BYTES: usize = 2 << 10;
const MAX_LOCATIONS: usize = 5;

#[derive(Default, Serialize)]
pub struct Lines {
    pub lines: u64,
    pub unreadable_lines: u64,
    /// The first few, as `file:line`. Their text is not kept, since it may hold private values.
    pub unreadable_at: Vec<String>,
    /// Those with no command and no cross-slot error.
    pub files_not_understood: Vec<String>,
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
        let mut is_understood = false;
        while input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
            number += 1;
            let is_long = line.len() as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n");
            let is_truncated = is_long && !shorten_words(&mut line, &mut input)?;
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii_end();
            match capture::monitor_part(text) {
                None if is_truncated => self.skip(name, number, 1),
                Some(part) => match Entry::read(part, &mut words).filter(|_| !is_truncated) {
                    Some(entry) => {
                        traffic.add(&entry);
                        is_understood = true;
                    }
                    None => {
                        // A last line without its end is how a capture stops.
                        traffic.counts.unchecked_commands += u64::from(is_truncated || line.ends_with(b"\n"));
                        self.skip(name, number, 1)
                    }
                },
                None => is_understood |= self.count_record(name, logs.add(number, text)),
            }
            line.clear();
        }
        is_understood |= self.count_record(name, logs.end_record());
        self.lines += number;
        if !is_understood {
            self.files_not_understood.push(name.to_owned());
        }
        traffic.end_capture();
        Ok(())
    }

    /// Counts an unrelated log record as unreadable. Returns whether `ended` reports a failure.
    fn count_record(&mut self, name: &str, ended: Option<Record>) -> bool {
        match ended {
            Some(Record::Other { first_line, lines }) => self.skip(name, first_line, lines),
            Some(Record::Failure) => return true,
            None => {}
        }
        false
    }

    fn skip(&mut self, name: &str, first_line: u64, lines: u64) {
        self.unreadable_lines += lines;
        if self.unreadable_at.len() < MAX_LOCATIONS {
            self.unreadable_at.push(format!("{name}:{first_line}"));
        }
    }
}

/// Reads the rest of a MONITOR line whose start is in `line`, and cuts its long words short. Returns whether it then
/// fits.
fn shorten_words(line: &mut Vec<u8>, input: &mut impl BufRead) -> io::Result<bool> {
    let (mut piece, mut word_len, mut escape_left) = (std::mem::take(line), 0, 0_u8);
    let mut is_kept = true;
    loop {
        for &byte in &piece {
            escape_left = match (escape_left, byte) {
                (0, b'"' | b'\n') => {
                    (word_len, is_kept) = (0, true);
                    0
                }
                (0, _) => {
                    (word_len, is_kept) = (word_len + 1, word_len < MAX_WORD_BYTES);
                    u8::from(byte == b'\\')
                }
                (1, b'x') => 3,
                (3, _) => 2,
                _ => 0,
            };
            if is_kept && (line.len() as u64) < MAX_LINE_BYTES {
                line.push(byte);
            }
        }
        let is_last = piece.ends_with(b"\n");
        piece.clear();
        if is_last || input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut piece)? == 0 {
            return Ok((line.len() as u64) < MAX_LINE_BYTES);
        }
    }
}
