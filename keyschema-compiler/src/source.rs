//! Input files and places in them.

use std::{
    fs::File,
    io::{self, Read},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::limits;

/// The text of a schema or a script.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    line_starts: Vec<usize>,
    neighbours: Neighbours,
}

/// Where the files that a source names are found.
#[derive(Debug)]
enum Neighbours {
    Beside(PathBuf),
    InMemory(Vec<(String, String)>),
}

impl Source {
    /// Reads the schema at `path`. Diagnostics call it `name`.
    ///
    /// # Errors
    /// If the file cannot be read, or is not UTF-8.
    pub fn read(path: &Path, name: &str) -> io::Result<Self> {
        let mut bytes = Vec::new();
        // One byte past the limit is enough to refuse a file, however long it goes on.
        File::open(path)?.take(limits::SCHEMA_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        let text = if bytes.len() > limits::SCHEMA_BYTES {
            String::from_utf8_lossy(&bytes).into_owned()
        } else {
            String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let line = valid.split(|&byte| byte == b'\n').count();
                io::Error::other(format!("line {line} is not UTF-8; save the file as UTF-8"))
            })?
        };
        Ok(Self { neighbours: Neighbours::Beside(path.to_owned()), ..Self::new(name, text) })
    }

    /// A source that is not on disk.
    pub fn new(name: &str, text: impl Into<String>) -> Self {
        let text = text.into();
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { name: name.to_owned(), text, line_starts, neighbours: Neighbours::InMemory(Vec::new()) }
    }

    /// Gives a source that is not on disk a file to name.
    #[must_use]
    pub fn with_neighbour(mut self, name: &str, text: &str) -> Self {
        if let Neighbours::InMemory(files) = &mut self.neighbours {
            files.push((name.to_owned(), text.to_owned()));
        }
        self
    }

    /// What diagnostics call this source.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Where `file` is on disk, when this source names it.
    pub(crate) fn path_of(&self, file: &str) -> Option<PathBuf> {
        match &self.neighbours {
            Neighbours::Beside(path) => Some(path.with_file_name("").join(file)),
            Neighbours::InMemory(_) => None,
        }
    }

    #[cfg(feature = "lua")]
    pub(crate) fn neighbour(&self, file: &str) -> io::Result<Self> {
        let name = Path::new(&self.name).with_file_name("").join(file).display().to_string();
        match &self.neighbours {
            Neighbours::Beside(path) => Self::read(&path.with_file_name("").join(file), &name),
            Neighbours::InMemory(files) => match files.iter().find(|(known, _)| known == file) {
                Some((_, text)) => Ok(Self::new(&name, text)),
                None => Err(io::ErrorKind::NotFound.into()),
            },
        }
    }

    /// Counted from 1.
    pub(crate) fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// Where line number `line` stands, with its line break.
    pub(crate) fn line(&self, line: usize) -> Range<usize> {
        self.line_starts[line - 1]..self.line_starts.get(line).copied().unwrap_or(self.text.len())
    }

    pub(crate) fn at(self: &Arc<Self>, span: impl Into<Span>) -> Location {
        let Span { start, end } = span.into();
        let boundary = |offset: usize| {
            (0..=offset.min(self.text.len())).rev().find(|&at| self.text.is_char_boundary(at)).unwrap_or(0)
        };
        Location {
            source: Arc::clone(self),
            span: Span { start: boundary(start), end: boundary(end.max(start)) },
        }
    }
}

/// A range of bytes in a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl From<Range<usize>> for Span {
    fn from(Range { start, end }: Range<usize>) -> Self {
        Self { start, end }
    }
}

/// A value, and where it was written.
#[derive(Clone, Debug)]
pub(crate) struct At<T> {
    pub value: T,
    pub span: Span,
}

/// A place in a source.
#[derive(Clone, Debug)]
pub struct Location {
    pub(crate) source: Arc<Source>,
    pub(crate) span: Span,
}

impl Location {
    /// The name of the source.
    pub fn file(&self) -> &str {
        self.source.name()
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.source.line_of(self.span.start)
    }

    /// In characters, counted from 1.
    pub fn column(&self) -> usize {
        let before = &self.source.text[self.source.line(self.line()).start..self.span.start];
        before.trim_start_matches('\u{feff}').chars().count() + 1
    }
}
