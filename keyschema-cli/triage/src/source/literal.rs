//! Splits the content of a string literal into its text and its placeholders.

/// A piece of a string that code builds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Text(Vec<u8>),
    /// A value, with the name of its variable if it has one.
    Value(Vec<u8>),
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The last name in an expression such as `Keys.CART` or `$this->prefix`. None for a call.
pub fn last_name(expression: &[u8]) -> &[u8] {
    &expression[expression.iter().rposition(|&byte| !is_name_byte(byte)).map_or(0, |at| at + 1)..]
}

pub fn push_text(parts: &mut Vec<Part>, text: &[u8]) {
    match parts.last_mut() {
        Some(Part::Text(last)) => last.extend_from_slice(text),
        _ => parts.push(Part::Text(text.to_vec())),
    }
}

/// Adds a literal's text and placeholders to `parts`. Returns whether its text is free of white space.
pub fn fill(parts: &mut Vec<Part>, mut rest: &[u8]) -> bool {
    // Without a `{0}`, `{7}` is a hash tag.
    let is_numbered = rest.windows(2).any(|pair| pair == b"{0");
    while let Some(&byte) = rest.first() {
        let (len, text) = match (placeholder(rest), rest) {
            (_, [b'{', b'1'..=b'9', ..]) if !is_numbered => (1, Some(byte)),
            (Some((len, name)), _) => {
                parts.push(Part::Value(name.to_vec()));
                (len, None)
            }
            (_, [b'{', b'{', ..] | [b'}', b'}', ..] | [b'%', b'%', ..]) => (2, Some(byte)),
            _ if byte.is_ascii_whitespace() => return false,
            _ => (1, Some(byte)),
        };
        text.into_iter().for_each(|byte| push_text(parts, &[byte]));
        rest = &rest[len..];
    }
    true
}

/// The length of the placeholder at the start of `text`, and its variable.
fn placeholder(text: &[u8]) -> Option<(usize, &[u8])> {
    let through = |start: usize, closing: u8| {
        let len = text[start..].iter().position(|&byte| byte == closing)?;
        // A format such as `:>8` or `!r` may follow the name.
        let expression = &text[start..start + len];
        Some((start + len + 1, last_name(expression.split(|byte| b":!".contains(byte)).next()?)))
    };
    match text {
        [b'$' | b'#', b'{', ..] => through(2, b'}'),
        [b'\\', b'(', ..] => through(2, b')'),
        [b'{', b'$', next, ..] if is_name_byte(*next) => through(2, b'}'),
        [b'{', next, ..] if is_name_byte(*next) || b"}:".contains(next) => through(1, b'}'),
        [b'<', next, ..] if is_name_byte(*next) => through(1, b'>'),
        [b'$', next, ..] if next.is_ascii_alphabetic() => {
            let len = (1..text.len())
                .take_while(|&at| {
                    is_name_byte(text[at]) || text[at..].starts_with(b"->") || text[..=at].ends_with(b"->")
                })
                .count();
            Some((1 + len, last_name(&text[..=len])))
        }
        [b'%', b'(', ..] => through(2, b')').map(|(len, name)| (text.len().min(len + 1), name)),
        [b'%', rest @ ..] => {
            let flags =
                rest.iter().take_while(|byte| byte.is_ascii_digit() || b"$.-l[]".contains(byte)).count();
            b"sdvxXiuf".contains(rest.get(flags)?).then_some((flags + 2, &[][..]))
        }
        _ => None,
    }
}
