//! Finds the ids in a key.

use std::ops::Range;

/// What a variable part of a key looks like. In a shape it is one byte that UTF-8 never has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Kind {
    /// Each of the first three covers those before it.
    Id = 0xf8,
    Hash,
    Token,
    Uuid,
    Date,
    Ip,
    /// A whole segment, in a place where many different ones were seen.
    Name,
    /// All the rest of the key.
    Bytes,
}

impl Kind {
    pub fn of_marker(byte: u8) -> Option<Self> {
        [Self::Id, Self::Hash, Self::Token, Self::Uuid, Self::Date, Self::Ip, Self::Name, Self::Bytes]
            .get(usize::from(byte.checked_sub(0xf8)?))
            .copied()
    }

    pub fn name(self) -> &'static str {
        ["id", "hash", "token", "uuid", "date", "ip", "name", "bytes"][usize::from(self as u8 - 0xf8)]
    }
}

/// The bytes that end a segment.
pub fn is_separator(byte: u8) -> bool {
    matches!(byte, b':' | b'{' | b'}' | b'/' | b'|')
}

/// Calls `found` for each variable part of `text`, in order.
pub fn scan(text: &[u8], mut found: impl FnMut(Range<usize>, Kind)) {
    let mut at = 0;
    while at < text.len() {
        let rest = &text[at..];
        let (mut len, mut digits) = (0, 0);
        while let Some(byte) = rest.get(len).filter(|byte| byte.is_ascii_alphanumeric()) {
            (len, digits) = (len + 1, digits + usize::from(byte.is_ascii_digit()));
        }
        let compound = match (rest.get(len), len) {
            (Some(b'-'), 8) => {
                fits(rest, b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx").map(|len| (len, Kind::Uuid))
            }
            (Some(b'-'), 4) => fits(rest, b"9999-99-99").map(|len| (len, Kind::Date)),
            (Some(b'.'), 1..=3) if digits == len => ipv4(rest).map(|len| (len, Kind::Ip)),
            _ => None,
        };
        if let Some((len, kind)) = compound {
            found(at..at + len, kind);
            at += len;
            continue;
        }
        if let Some((start, kind)) = word(&rest[..len], digits) {
            found(at + start..at + len, kind);
        }
        at += len + 1;
    }
}

/// Where the variable part of a run of letters and digits starts, if it has one.
fn word(word: &[u8], digits: usize) -> Option<(usize, Kind)> {
    let letters = word.len() - digits;
    let is_hex = || word.iter().all(u8::is_ascii_hexdigit);
    match (letters, digits) {
        (_, 0) => (word.len() >= 16 && is_hex()).then_some((0, Kind::Hash)),
        (0, _) => Some((0, Kind::Id)),
        _ if word.len() >= 8 && is_hex() => Some((0, Kind::Hash)),
        // A version.
        (1, 1..=2) if word[0] == b'v' => None,
        (..=15, _) if word[letters..].iter().all(u8::is_ascii_digit) => Some((letters, Kind::Id)),
        _ => (word.len() >= 8).then_some((0, Kind::Token)),
    }
}

/// The length of `template` if `text` starts with it, where `x` is a hex digit and `9` a digit.
fn fits(text: &[u8], template: &[u8]) -> Option<usize> {
    let matches = |(byte, wanted): (&u8, &u8)| match wanted {
        b'x' => byte.is_ascii_hexdigit(),
        b'9' => byte.is_ascii_digit(),
        _ => byte == wanted,
    };
    let ends = !text.get(template.len()).is_some_and(u8::is_ascii_digit);
    (ends && text.get(..template.len())?.iter().zip(template).all(matches)).then_some(template.len())
}

fn ipv4(text: &[u8]) -> Option<usize> {
    let len = text.iter().take(16).take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    str::from_utf8(&text[..len]).ok()?.parse::<std::net::Ipv4Addr>().ok().map(|_| len)
}

/// Writes `text` to `out` with a marker in the place of each variable part.
pub fn mask(text: &[u8], out: &mut Vec<u8>) {
    let mut copied = 0;
    scan(text, |range, kind| {
        out.extend_from_slice(&text[copied..range.start]);
        out.push(kind as u8);
        copied = range.end;
    });
    out.extend_from_slice(&text[copied..]);
}

/// Like [`mask`], but from the first segment that is binary or far out, the rest is one variable.
pub fn mask_key(key: &[u8], out: &mut Vec<u8>) {
    const LONGEST: usize = 512;
    let head = &key[..key.len().min(LONGEST)];
    let readable = if head.is_ascii() {
        head.len()
    } else {
        head.utf8_chunks().next().map_or(0, |chunk| chunk.valid().len())
    };
    if readable == key.len() {
        return mask(key, out);
    }
    mask(&key[..key[..readable].iter().rposition(|&byte| is_separator(byte)).map_or(0, |at| at + 1)], out);
    out.push(Kind::Bytes as u8);
}

/// A masked text, with `<id>` and so on for its markers.
pub fn spell(masked: &[u8]) -> String {
    let mut spelt = Vec::new();
    for &byte in masked {
        match Kind::of_marker(byte) {
            Some(kind) => spelt.extend(format!("<{}>", kind.name()).bytes()),
            None => spelt.push(byte),
        }
    }
    keyschema_compiler::text::show(spelt)
}

#[cfg(test)]
mod tests {
    #[test]
    fn masks_ids_and_keeps_words() {
        for (key, shape) in [
            (&b"user:1001:name"[..], "user:<id>:name"),
            (b"api:v2:sku123:7d", "api:v2:sku<id>:7d"),
            (b"s:550E8400-e29b-41d4-a716-446655440000_x", "s:<uuid>_x"),
            (b"stat:2024-01-31T09", "stat:<date>T<id>"),
            (b"c:d41d8cd98f00b204e9800998ecf8427e", "c:<hash>"),
            (b"rate/10.0.0.1/x1B2c3D4e5", "rate/<ip>/<token>"),
            ("用户:{7}:decade".as_bytes(), "用户:{<id>}:decade"),
            (b"blob:a\xff:1", "blob:<bytes>"),
            (b"", ""),
        ] {
            let mut masked = Vec::new();
            super::mask_key(key, &mut masked);
            assert_eq!(super::spell(&masked), shape);
        }
    }
}
