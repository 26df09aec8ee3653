//! Finds the cross-slot failures in an application's log. A message and its stack trace count once.
//!
//! A log may hold any value, so none of its text is printed: only call sites, command names and shapes of keys.

mod failed_call;

use std::{collections::BTreeMap, sync::LazyLock};

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use self::failed_call::FailedCall;

const MAX_KINDS: usize = 10_000;
const MAX_RECORD_BYTES: usize = 64 << 10;

fn regex(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).multi_line(true).build().expect("a test compiles every pattern")
}

static WORDINGS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let rows = include_str!("wordings.tsv").lines().filter_map(|row| row.split_once('\t'));
    rows.map(|(pattern, problem)| (regex(&format!("(?i){pattern}")), problem)).collect()
});
/// A quick filter: every pattern in `WORDINGS` has one of these words, and most records have none.
static HINT: LazyLock<Regex> = LazyLock::new(|| regex("(?i-u)slot|cluster|unsafe|shard|consistency|pipelin"));
/// What Compose, `kubectl --prefix`, `grep` and `kubectl --timestamps` put before a line.
static LINE_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(\x1b\[\d*m)*([\w.-]+ +\|(\x1b\[0m)? ?|\[pod/\S+\] |\S+\.(log|txt|out)[:-](\d+[:-])?)?(\d{4}-[\d-]+T[\d:]+\.\d{9}Z )?",
    )
});
static CONTINUATION: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"^(\s|Caused by|Stack trace:|\[stacktrace\]|\[previous exception\]|"\}|#\d+ |[}\]]|--- |goroutine \d|stack backtrace:)"#,
    )
});
static CHAINED: LazyLock<Regex> =
    LazyLock::new(|| regex("^(During handling of the above|The above exception was the direct cause)"));
static EXCEPTION: LazyLock<Regex> = LazyLock::new(|| regex(r"^[\w.$:]*(Exception|Error)\b"));

/// A line of Docker's `json-file` logs.
#[derive(Deserialize)]
struct DockerLine {
    log: String,
}

/// A log's message with the lines that belong to it.
pub enum Record {
    Failure,
    Other { first_line: u64, lines: u64 },
}

/// What may still follow in the current record.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Awaits {
    #[default]
    Nothing,
    /// After a message: the exception that it is about.
    Trace,
    /// Python names the exception after its frames.
    Exception,
}

#[derive(Default)]
pub struct Logs {
    /// The bare word CROSSSLOT does not count, as it may be in the name of a test.
    pub needs_wording: bool,
    counts: BTreeMap<(&'static str, FailedCall), u64>,
    text: String,
    first_line: u64,
    lines: u64,
    awaits: Awaits,
}

#[derive(Serialize)]
pub struct LogRow {
    /// The call site, command, keys and problem in one line.
    pub shape: String,
    problem: &'static str,
    #[serde(flatten)]
    failed_call: FailedCall,
    pub count: u64,
    pub share: f64,
}

impl Logs {
    /// Adds a line. If it starts a new record, returns the previous one.
    pub fn add(&mut self, number: u64, line: &[u8]) -> Option<Record> {
        let line = String::from_utf8_lossy(line);
        let line = match line.starts_with("{\"log\":").then(|| serde_json::from_str(&line)) {
            Some(Ok(DockerLine { log })) => log.trim_end().to_owned().into(),
            _ => line,
        };
        let line = &line[LINE_PREFIX.find(&line).map_or(0, |prefix| prefix.end())..];
        // redis-cli's answer to MONITOR, and grep's mark between matches.
        if matches!(
            line.trim_start_matches(|first: char| first.is_ascii_digit() || first == ':'),
            "" | "OK" | "+OK" | "--"
        ) {
            return None;
        }
        let (continues, awaits) = if CHAINED.is_match(line) {
            (true, Awaits::Trace)
        } else if CONTINUATION.is_match(line) {
            (true, if self.awaits == Awaits::Exception { Awaits::Exception } else { Awaits::Nothing })
        } else if line.starts_with("Traceback (") {
            (self.awaits == Awaits::Trace, Awaits::Exception)
        } else if self.awaits == Awaits::Exception || EXCEPTION.is_match(line) {
            (self.awaits != Awaits::Nothing, Awaits::Nothing)
        } else {
            (false, Awaits::Trace)
        };
        let ended = if continues { None } else { self.end_record() };
        if self.lines == 0 {
            self.first_line = number;
        }
        (self.lines, self.awaits) = (self.lines + 1, awaits);
        // The cause may come last in a long trace.
        if self.text.len() < MAX_RECORD_BYTES
            || (self.text.len() < 2 * MAX_RECORD_BYTES && HINT.is_match(line))
        {
            self.text.extend([line, "\n"]);
        }
        ended
    }

    pub fn end_record(&mut self) -> Option<Record> {
        let lines = Some(std::mem::take(&mut self.lines)).filter(|&lines| lines > 0)?;
        let text = std::mem::take(&mut self.text);
        self.awaits = Awaits::Nothing;
        let wording = HINT.is_match(&text).then(|| {
            WORDINGS[..WORDINGS.len() - usize::from(self.needs_wording)]
                .iter()
                .find(|(wording, _)| wording.is_match(&text))
        });
        let Some(&(_, problem)) = wording.flatten() else {
            return Some(Record::Other { first_line: self.first_line, lines });
        };
        let mut kind = (problem, FailedCall::in_record(&text));
        if self.counts.len() >= MAX_KINDS && !self.counts.contains_key(&kind) {
            kind.1 = FailedCall::default();
        }
        *self.counts.entry(kind).or_default() += 1;
        Some(Record::Failure)
    }

    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// The most frequent first.
    pub fn ranked(self) -> Vec<LogRow> {
        let total: u64 = self.counts.values().sum();
        let row = |((problem, failed_call), count): ((&'static str, FailedCall), u64)| {
            let call = failed_call
                .command
                .iter()
                .map(|name| name.to_string())
                .chain(failed_call.keys.iter().cloned());
            let parts = [
                failed_call.call_site.clone().unwrap_or_default(),
                Vec::from_iter(call).join(" "),
                problem.to_owned(),
            ];
            let shape = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(": ");
            LogRow { shape, problem, failed_call, count, share: count as f64 / total as f64 }
        };
        let mut rows: Vec<_> = self.counts.into_iter().map(row).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.count));
        rows
    }
}
