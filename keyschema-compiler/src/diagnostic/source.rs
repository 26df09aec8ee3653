//! Input files and locations in them.

use std::{
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The text of a schema or a script.
#[derive(Debug, Clone)]
pub struct Source {
    name: String,
    text: String,
    line_starts: Vec<usize>,
    pub(crate) origin: Origin,
}

/// Where a source comes from, and so where the files that it names are found.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Disk(PathBuf),
    /// Not on disk. Holds the name and text of each script that the source may refer to.
    Memory(Vec<(String, String)>),
}

impl Source {
    /// A source that is not on disk.
    pub fn new(name: &str, text: impl Into<String>) -> Self {
        let text = text.into();
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { name: name.to_owned(), text, line_starts, origin: Origin::Memory(Vec::new()) }
    }

    /// Adds a file, such as a script, that an in-memory source can refer to by `name`.
    #[must_use]
    pub fn with_neighbour(mut self, name: &str, text: &str) -> Self {
        if let Origin::Memory(files) = &mut self.origin {
            files.push((name.to_owned(), text.to_owned()));
        }
        self
    }

    /// The same file, as if it held `text`.
    #[must_use]
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { origin: self.origin.clone(), ..Self::new(&self.name, text) }
    }

    /// Where it is on disk.
    pub fn path(&self) -> Option<&Path> {
        if let Origin::Disk(path) = &self.origin { Some(path) } else { None }
    }

    /// What diagnostics call this source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Counted from 1.
    pub(crate) fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// The byte range of line number `line`, with its line break.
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

/// A span, with the source that it is in.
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

    /// The text in the span.
    pub fn text(&self) -> &str {
        &self.source.text[self.span.start..self.span.end]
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
