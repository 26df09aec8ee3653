//! Escapes and formats users' text for messages and documents.

use std::fmt::{Display, Write};

/// `bytes` on one line and safe for a terminal: whatever is invisible or not UTF-8 is escaped.
pub fn show(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    // Most text is plain, and a macro runs this unoptimised for each family.
    if let Ok(text) = str::from_utf8(bytes)
        && bytes.iter().all(|byte| matches!(byte, b' '..=b'~'))
    {
        return text.to_owned();
    }
    let mut shown = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            let _ = match character {
                _ if !is_invisible(character) => shown.write_char(character),
                '\0'..='\x7f' => write!(shown, "\\x{:02x}", u32::from(character)),
                _ => write!(shown, "{}", character.escape_unicode()),
            };
        }
        shown.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    shown
}

/// Appends the bytes of `rest` to `bytes`, undoing the escapes that `redis-cli` and MONITOR use in quoted
/// strings.
pub fn unescape_into(mut rest: &[u8], bytes: &mut Vec<u8>) {
    while let Some((&first, later)) = rest.split_first() {
        let hex = || u8::from_str_radix(str::from_utf8(later.get(1..3)?).ok()?, 16).ok();
        let (byte, len) = match (first, later.first()) {
            (b'\\', Some(b'x')) => hex().map_or((b'x', 2), |byte| (byte, 4)),
            (b'\\', Some(b'n')) => (b'\n', 2),
            (b'\\', Some(b'r')) => (b'\r', 2),
            (b'\\', Some(b't')) => (b'\t', 2),
            (b'\\', Some(b'a')) => (7, 2),
            (b'\\', Some(b'b')) => (8, 2),
            (b'\\', Some(&escaped)) => (escaped, 2),
            _ => (first, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
}

/// Control characters, and those that break lines or reorder the text around them.
fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// `text` as a TOML string, ready to paste.
pub fn toml_string(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        let _ = match character {
            '"' | '\\' => write!(quoted, "\\{character}"),
            _ if is_invisible(character) => write!(quoted, "\\u{:04X}", u32::from(character)),
            _ => quoted.write_char(character),
        };
    }
    quoted + "\""
}

/// The candidate that `written` most likely means.
pub fn nearest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Beyond a few thousand comparisons a suggestion costs more than it helps.
    const MAX_CANDIDATES: usize = 2000;
    // A shorter word starts too many others to count as an abbreviation.
    const MIN_STEM_BYTES: usize = 3;
    if written.len() > crate::limits::NAME_BYTES {
        return None;
    }
    let written = written.to_lowercase();
    // One edit for every three bytes, and at least one.
    let tolerance = written.len().max(3) / 3;
    // Of two that are equally near, the one with the same letters wins: `u46` means `u64`, not `u16`.
    let letters = |word: &str| word.chars().collect::<std::collections::BTreeSet<_>>();
    let scored = candidates.into_iter().take(MAX_CANDIDATES).filter_map(|candidate| {
        let is_stem = |short: &str, long: &str| short.len() >= MIN_STEM_BYTES && long.starts_with(short);
        let lower = candidate.to_lowercase();
        let related = is_stem(&written, &lower) || is_stem(&lower, &written);
        if !related && written.len().abs_diff(lower.len()) > tolerance {
            return None;
        }
        let distance = strsim::osa_distance(&written, &lower);
        (related || distance <= tolerance)
            .then(|| (distance, letters(&lower) != letters(&written), candidate))
    });
    scored.min().map(|(.., candidate)| candidate)
}

/// "`a`, `b` and `c`", cut short when there are many.
pub(crate) fn names<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const MAX_LISTED: usize = 4;
    let mut items: Vec<_> = items.into_iter().map(|item| format!("`{item}`")).collect();
    if items.len() > MAX_LISTED + 1 {
        items[MAX_LISTED] = format!("{} more", items.len() - MAX_LISTED);
        items.truncate(MAX_LISTED + 1);
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// "1 key", "2,000 keys".
pub fn count(number: u64, noun: &str) -> String {
    let digits = number.to_string();
    let grouped =
        digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",");
    match (number, noun.strip_suffix("ly")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{grouped} {stem}lies"),
        (_, None) => format!("{grouped} {noun}s"),
    }
}

/// `item_price` as `ItemPrice`.
pub(crate) fn pascal_case(name: &str) -> String {
    let mut spelt = String::with_capacity(name.len());
    for word in name.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()) {
        let [first, rest @ ..] = word else { continue };
        let is_all_caps = !rest.iter().any(u8::is_ascii_lowercase);
        spelt.push(char::from(first.to_ascii_uppercase()));
        for byte in rest {
            spelt.push(char::from(if is_all_caps { byte.to_ascii_lowercase() } else { *byte }));
        }
    }
    spelt
}

/// Prose for Markdown and rustdoc, on one line. Only code spans keep their meaning.
pub(crate) fn markdown(text: &str) -> String {
    let line = show(text.split_whitespace().collect::<Vec<_>>().join(" "));
    let pieces: Vec<&str> = line.split('`').collect();
    let has_spans =
        pieces.len() % 2 == 1 && pieces.iter().skip(1).rev().skip(1).all(|piece| !piece.is_empty());
    let escape = |prose: &str| {
        let mut escaped = String::new();
        for (at, character) in prose.char_indices() {
            let (before, after) = (&prose[..at], &prose[at + character.len_utf8()..]);
            let special = match character {
                '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '~' | '#' | '$' => true,
                '-' | '+' | '=' => before.is_empty(),
                '.' | ')' => !before.is_empty() && before.bytes().all(|byte| byte.is_ascii_digit()),
                ':' => after.starts_with("//"),
                _ => false,
            };
            if special {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        escaped
    };
    if !has_spans {
        return escape(&line);
    }
    let render =
        |(index, piece): (usize, &&str)| if index % 2 == 1 { code_span(piece) } else { escape(piece) };
    pieces.iter().enumerate().map(render).collect()
}

/// A Markdown code span, whatever `bytes` holds.
pub(crate) fn code_span(bytes: impl AsRef<[u8]>) -> String {
    let text = show(bytes);
    if !(text.is_empty() || text.contains('`') || text.contains(' ')) {
        return format!("`{text}`");
    }
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let needs_margin = text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let margin = if needs_margin { " " } else { "" };
    format!("{fence}{margin}{text}{margin}{fence}")
}
