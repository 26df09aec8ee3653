//! Turns a diagnostic into text for rustc or a terminal.

use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};

use super::{Diagnostic, Label, Level};
use crate::text::show;

/// Who reads a rendered diagnostic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A terminal, with colours.
    Coloured,
    /// A file or pipe.
    Plain,
    /// rustc, which writes "error: " or "warning: " itself.
    Rustc,
}

/// How much of a very long line is kept on each side of a label.
const CONTEXT_BYTES: usize = 200;

/// Labels less than this far apart share an excerpt. It is also the most that is shown of a line beside a label.
const NEAR_BYTES: usize = 8192;

impl Diagnostic {
    /// The whole report: message, excerpts, example keys and help.
    pub fn render(&self, style: Style) -> String {
        let level = match self.level {
            Level::Error => annotate_snippets::Level::ERROR,
            Level::Warning | Level::Off => annotate_snippets::Level::WARNING,
        };
        let title = match style {
            Style::Rustc => level.no_name().primary_title(format!("[{}] {}", self.rule.name(), self.message)),
            _ => level.primary_title(&self.message).id(self.rule.name()),
        };
        let examples = self.examples.iter().map(|key| {
            let name = annotate_snippets::Level::NOTE.with_name("example");
            name.message(key.to_string())
        });
        let group = Group::with_title(title)
            .elements(self.excerpts())
            .elements(examples)
            .elements(self.notes.iter().map(|note| annotate_snippets::Level::NOTE.message(note)))
            .elements(self.help.iter().map(|help| annotate_snippets::Level::HELP.message(help)));
        let renderer = if style == Style::Coloured { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }

    /// One excerpt for labels that stand close together, so that rendering never walks a whole file.
    fn excerpts(&self) -> Vec<Snippet<'_, annotate_snippets::Annotation<'_>>> {
        let mut clusters: Vec<Vec<(usize, &Label)>> = Vec::new();
        for (index, label) in self.labels.iter().enumerate() {
            let near = clusters.iter_mut().find(|cluster| {
                let first = &cluster[0].1.location;
                std::sync::Arc::ptr_eq(&first.source, &label.location.source)
                    && first.span.start.abs_diff(label.location.span.start) < NEAR_BYTES
            });
            match near {
                Some(cluster) => cluster.push((index, label)),
                None => clusters.push(vec![(index, label)]),
            }
        }
        clusters.iter().map(|cluster| excerpt(cluster)).collect()
    }
}

fn excerpt<'a>(labels: &[(usize, &'a Label)]) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let source = &labels[0].1.location.source;
    let line_at = |offset| source.line(source.line_of(offset));
    let starts = || labels.iter().map(|(_, label)| label.location.span.start);
    let (first, last) = (starts().min().unwrap_or(0), starts().max().unwrap_or(0));
    let start = match line_at(first).start {
        start if first - start > NEAR_BYTES => first - CONTEXT_BYTES,
        start => start,
    };
    let shown = source.at(start..line_at(last).end.min(last + NEAR_BYTES)).span;
    let annotations = labels.iter().map(|&(index, label)| {
        let span = label.location.span;
        // A label marks its first line only, and never the line break.
        let line = &source.text()[span.start..line_at(span.start).end.min(shown.end)];
        let end = span.end.min(span.start + line.trim_end_matches(['\r', '\n']).len());
        let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let text = Some(label.text.as_str()).filter(|text| !text.is_empty());
        kind.span(span.start - shown.start..end - shown.start).label(text)
    });
    // The renderer replaces ASCII controls itself. C1 controls become `·`, which also has two bytes, so spans
    // stay valid.
    let text = source.text()[shown.start..shown.end]
        .replace(|character| ('\u{80}'..='\u{9f}').contains(&character), "\u{b7}");
    Snippet::source(text).line_start(source.line_of(first)).path(show(source.name())).annotations(annotations)
}
