//! Finds the ids in a key.

use std::ops::Range;

/// Shorter text without digits, or with mixed case, is too easily an ordinary word.
const MIN_RANDOM_LEN: usize = 16;
/// A run of letters this long is a token even without digits, since words are shorter.
const MIN_LETTERS_ONLY_TOKEN_LEN: usize = 32;
/// Shorter mixes of letters and digits are often names, like `sha256` or `i18n`.
const MIN_MIXED_ID_LEN: usize = 8;
/// Shorter codes are often names, like `S3` or `EC2`.
const MIN_CODE_LEN: usize = 4;
/// The shortest literal prefix of a token, like `sid` in `sid_<token>`.
const MIN_LABEL_LEN: usize = 3;
/// The longest text of an IPv4 and of an IPv6 address.
const MAX_IPV4_LEN: usize = 15;
const MAX_IPV6_LEN: usize = 45;
pub const JAVA_HEADER_LEN: usize = 7;
/// The base64 of 16 bytes, without its padding.
const MIN_SLASHED_TOKEN_LEN: usize = 22;
/// Every number with this many digits fits a `u64`.
const MAX_U64_DIGITS: usize = 19;

/// What a variable part of a key looks like. The discriminant is its marker in a masked key: a byte that is never
/// valid in UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Kind {
    /// Decimal digits. Every `Id` is also a valid `Hash`, and every `Hash` a valid `Token`.
    Id = 0xf5,
    Hash,
    Token,
    /// Capitals, digits and dashes, as in a SKU.
    Code,
    Uuid,
    Date,
    Ip,
    Email,
    /// A whole segment, at a position where many different words were seen.
    Name,
    /// All the rest of the key.
    Bytes,
    /// What Java's serialization puts before a string.
    JavaHeader,
}

const KINDS: [(Kind, &str); 11] = [
    (Kind::Id, "id"),
    (Kind::Hash, "hash"),
    (Kind::Token, "token"),
    (Kind::Code, "code"),
    (Kind::Uuid, "uuid"),
    (Kind::Date, "date"),
    (Kind::Ip, "ip"),
    (Kind::Email, "email"),
    (Kind::Name, "name"),
    (Kind::Bytes, "bytes"),
    (Kind::JavaHeader, "java_header"),
];

impl Kind {
    pub fn of_marker(byte: u8) -> Option<Self> {
        KINDS.get(usize::from(byte.checked_sub(Self::Id as u8)?)).map(|&(kind, _)| kind)
    }

    pub fn named(name: &str) -> Option<Self> {
        KINDS.iter().find(|(_, known)| *known == name).map(|&(kind, _)| kind)
    }

    pub fn name(self) -> &'static str {
        KINDS[usize::from(self as u8 - Self::Id as u8)].1
    }

    /// The kind of `text`, if all of it is one variable.
    pub fn of_whole(text: &[u8]) -> Option<Self> {
        let mut whole = None;
        // After a separator, since a key's first segment is never a code.
        scan(&[b":", text].concat(), |range, kind| whole = (range.len() == text.len()).then_some(kind));
        whole
    }

    /// The narrowest kind that covers both.
    pub fn with(self, other: Self) -> Self {
        match self.max(other) {
            wider if self == other || matches!(wider, Self::Hash | Self::Bytes) => wider,
            Self::Code if self.min(other) == Self::Id => Self::Code,
            Self::Token | Self::Code | Self::Uuid => Self::Token,
            _ => Self::Name,
        }
    }
}

/// The bytes that end a segment.
pub fn is_separator(byte: u8) -> bool {
    CLASSES[usize::from(byte)] == SEPARATOR
}

const LOWER: u8 = 1;
const UPPER: u8 = 2;
const DIGIT: u8 = 4;
const DASH: u8 = 8;
const AT_SIGN: u8 = 16;
const OTHER: u8 = 32;
const SEPARATOR: u8 = 64;

static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([OTHER; 256], 0);
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' => LOWER,
            b'A'..=b'Z' => UPPER,
            b'0'..=b'9' => DIGIT,
            b'-' => DASH,
            b'@' => AT_SIGN,
            b':' | b'{' | b'}' | b'/' | b'|' => SEPARATOR,
            _ => OTHER,
        };
        byte += 1u8;
    }
    classes
};

/// Calls `found` for each variable part of `text`, in order.
fn scan(text: &[u8], mut found: impl FnMut(Range<usize>, Kind)) {
    let mut at = 0;
    while at < text.len() {
        let (rest, mut len, mut classes) = (&text[at..], 0, 0);
        while let Some(class) =
            rest.get(len).map(|&byte| CLASSES[usize::from(byte)]).filter(|&class| class != SEPARATOR)
        {
            (len, classes) = (len + 1, classes | class);
        }
        let segment = &rest[..len];
        if let Some(address) = ipv6(rest, len) {
            len = address;
            found(at..at + len, Kind::Ip);
        } else if let Some(token) = base64_with_slashes(rest, len) {
            scan_words(&rest[..token.start], false, |range, kind| {
                found(at + range.start..at + range.end, kind)
            });
            len = token.end;
            found(at + token.start..at + len, Kind::Token);
        } else if classes == DIGIT {
            found(at..at + len, Kind::Id);
        } else if classes & AT_SIGN != 0 && is_email(segment) {
            found(at..at + len, Kind::Email);
        } else if at > 0 && classes | DASH == UPPER | DIGIT | DASH && is_code(segment) {
            found(at..at + len, Kind::Code);
        } else if classes & DIGIT != 0 || len >= MIN_RANDOM_LEN {
            let has_both_cases = classes & (LOWER | UPPER) == LOWER | UPPER;
            scan_words(segment, has_both_cases, |range, kind| found(at + range.start..at + range.end, kind));
        }
        at += len + 1;
    }
}

/// Like [`scan`], but from the first segment that is not UTF-8 or ends beyond `LONGEST`, the rest is one variable.
pub fn scan_key(key: &[u8], mut found: impl FnMut(Range<usize>, Kind)) {
    const LONGEST: usize = 512;
    let start = if key.starts_with(b"\xac\xed\x00\x05t") && key.len() >= JAVA_HEADER_LEN {
        JAVA_HEADER_LEN
    } else {
        0
    };
    if start > 0 {
        found(0..start, Kind::JavaHeader);
    }
    let head = &key[start..key.len().min(LONGEST)];
    let readable = if head.is_ascii() {
        head.len()
    } else {
        head.utf8_chunks().next().map_or(0, |chunk| chunk.valid().len())
    };
    let len = match start + readable == key.len() {
        true => readable,
        false => head[..readable].iter().rposition(|&byte| is_separator(byte)).map_or(0, |at| at + 1),
    };
    scan(&head[..len], |range, kind| found(start + range.start..start + range.end, kind));
    if start + len < key.len() {
        found(start + len..key.len(), Kind::Bytes);
    }
}

fn scan_words(segment: &[u8], has_both_cases: bool, mut found: impl FnMut(Range<usize>, Kind)) {
    let (mut at, mut is_label) = (0, true);
    while at < segment.len() {
        let rest = &segment[at..];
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
        // A word such as the `sess` of `sess_…` is no part of the token after it.
        is_label &= len >= MIN_LABEL_LEN && rest[..len].iter().all(u8::is_ascii_lowercase);
        let token = || (has_both_cases && !is_label).then(|| base64(rest))?.map(|len| (len, Kind::Token));
        if let Some((len, kind)) = compound.or_else(token) {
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

/// The length of the random text at the start, which has far more capitals and digits than camel case has.
fn base64(text: &[u8]) -> Option<usize> {
    // Random base64 averages 41% capitals, 41% small letters and 16% digits. These leave a margin for short tokens.
    const MIN_UPPER_PERCENT: usize = 15;
    const MIN_LOWER_PERCENT: usize = 10;
    const MIN_UPPER_OR_DIGIT_PERCENT: usize = 30;
    let len = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"-_+=".contains(byte)).count();
    let percent =
        |is_counted: fn(&u8) -> bool| 100 * text[..len].iter().filter(|byte| is_counted(byte)).count() / len;
    let is_random = || {
        let capitals = percent(u8::is_ascii_uppercase);
        capitals >= MIN_UPPER_PERCENT
            && percent(u8::is_ascii_lowercase) >= MIN_LOWER_PERCENT
            && capitals + percent(u8::is_ascii_digit) >= MIN_UPPER_OR_DIGIT_PERCENT
    };
    // As in `User_1001_Cart`.
    let is_plain = |piece: &[u8]| piece.iter().all(u8::is_ascii_digit) || is_name(piece);
    let is_words_and_ids = || text[..len].split(|byte| b"-_".contains(byte)).all(is_plain);
    (len >= MIN_RANDOM_LEN && is_random() && !is_words_and_ids()).then_some(len)
}

/// Letters in capitals, or in camel case with words of some length.
fn is_name(text: &[u8]) -> bool {
    let is_word = |word: &[u8]| word.len() >= 2 && word.iter().all(u8::is_ascii_lowercase);
    let starts_with_a_capital = text.first().is_some_and(u8::is_ascii_uppercase);
    text.iter().all(u8::is_ascii_uppercase)
        || text.split(u8::is_ascii_uppercase).skip(starts_with_a_capital.into()).all(is_word)
}

/// The token of standard base64 that starts in the first segment of `text`, and goes on after a slash.
fn base64_with_slashes(text: &[u8], first_segment: usize) -> Option<Range<usize>> {
    text.get(first_segment).filter(|&&byte| byte == b'/')?;
    let is_in_alphabet = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let start = first_segment - text[..first_segment].iter().rev().take_while(is_in_alphabet).count();
    let end = first_segment + text[first_segment..].iter().take_while(is_in_alphabet).count();
    let mut pieces = text[start..end].split(|&byte| byte == b'/');
    let is_part_of_a_path = |piece: &[u8]| {
        piece.len() > MIN_LABEL_LEN && (is_name(piece) || piece.iter().all(u8::is_ascii_digit))
    };
    let joined =
        || Vec::from_iter(text[start..end].iter().map(|&byte| if byte == b'/' { b'+' } else { byte }));
    (end - start >= MIN_SLASHED_TOKEN_LEN && !pieces.any(is_part_of_a_path) && base64(&joined()).is_some())
        .then_some(start..end)
}

fn is_email(segment: &[u8]) -> bool {
    let mut parts = segment.rsplitn(2, |&byte| byte == b'@');
    parts.next().is_some_and(|host| host.contains(&b'.')) && parts.next().is_some_and(|user| !user.is_empty())
}

fn is_code(segment: &[u8]) -> bool {
    let is_hex = segment.len() >= MIN_RANDOM_LEN
        && segment.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-');
    segment.len() >= MIN_CODE_LEN && !is_hex && fits(segment, b"9999-99-99").is_none()
}

/// The length of the IPv6 address at the start. Only ranges in real use count, since `cafe::12` also parses as one.
fn ipv6(text: &[u8], first_segment: usize) -> Option<usize> {
    let may_start = match first_segment {
        4 => matches!(text[0], b'2' | b'f' | b'F') && text.get(4) == Some(&b':'),
        0 => text.starts_with(b"::1") || text.starts_with(b"::ffff:"),
        _ => false,
    };
    if !may_start {
        return None;
    }
    let most = text
        .iter()
        .take(MAX_IPV6_LEN)
        .take_while(|byte| byte.is_ascii_hexdigit() || b":.".contains(byte))
        .count();
    let address = |len: usize| str::from_utf8(&text[..len]).ok()?.parse::<std::net::Ipv6Addr>().ok();
    let is_in_use = |address: std::net::Ipv6Addr| {
        address.is_loopback()
            || address.to_ipv4_mapped().is_some()
            || address.segments()[0] >= 0xfc00
            || (first_segment > 0 && address.segments()[1] != 0)
    };
    (3..=most)
        .rev()
        .filter(|&len| text.get(len).is_none_or(|&byte| is_separator(byte)))
        .find(|&len| address(len).is_some_and(is_in_use))
}

/// Where the variable part of a run of letters and digits starts, if it has one.
fn word(word: &[u8], digits: usize) -> Option<(usize, Kind)> {
    let letters = word.len() - digits;
    let is_hex = || word.iter().all(u8::is_ascii_hexdigit);
    match (letters, digits) {
        (MIN_RANDOM_LEN.., 0) if is_hex() => Some((0, Kind::Hash)),
        (_, 0) => (letters >= MIN_LETTERS_ONLY_TOKEN_LEN).then_some((0, Kind::Token)),
        (0, _) => Some((0, Kind::Id)),
        _ if word.len() >= MIN_MIXED_ID_LEN && is_hex() => Some((0, Kind::Hash)),
        // A version, like `v2`.
        (1, 1..=2) if word[0] == b'v' => None,
        (..MIN_RANDOM_LEN, _) if word[letters..].iter().all(u8::is_ascii_digit) => Some((letters, Kind::Id)),
        _ => (word.len() >= MIN_MIXED_ID_LEN).then_some((0, Kind::Token)),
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
    let run =
        text.iter().take(MAX_IPV4_LEN + 1).take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    // A dot may also part it from the next word.
    let len = run - usize::from(text[run - 1] == b'.');
    str::from_utf8(&text[..len]).ok()?.parse::<std::net::Ipv4Addr>().ok().map(|_| len)
}

/// Writes `key` to `out` with each variable part replaced by its marker. Returns whether all of those parts are
/// canonical (see [`is_canonical`]).
pub fn mask_key(key: &[u8], out: &mut Vec<u8>) -> bool {
    let (mut copied, mut is_regular) = (0, true);
    scan_key(key, |range, kind| {
        out.extend_from_slice(&key[copied..range.start]);
        out.push(kind as u8);
        copied = range.end;
        is_regular &= is_canonical(kind, &key[range]);
    });
    out.extend_from_slice(&key[copied..]);
    is_regular
}

/// Whether a schema field of the type for `kind` would write `value` the same way: true for `7`, false for `007`.
pub fn is_canonical(kind: Kind, value: &[u8]) -> bool {
    match kind {
        Kind::Id => value.len() <= MAX_U64_DIGITS && !matches!(value, [b'0', _, ..]),
        Kind::Uuid => !value.iter().any(u8::is_ascii_uppercase),
        Kind::Ip if value.contains(&b':') => str::from_utf8(value).is_ok_and(|text| {
            text.parse::<std::net::IpAddr>().is_ok_and(|address| address.to_string() == text)
        }),
        _ => true,
    }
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
            (b"stock:SKU-E109", "stock:<code>"),
            (b"USER_12:EU", "USER_<id>:EU"),
            (b"sess:vv4w-LHJi5JFOY_M_ujWiXu7SRL_0NzX", "sess:<token>"),
            (b"csrf_Gb_AuLtJrziYTftLO3mISCKLDNX2g1Ds", "csrf_<token>"),
            (b"cache:userProfileSettings::12", "cache:userProfileSettings::<id>"),
            (b"rate:2001:db8::8a2e:370:7334:hits", "rate:<ip>:hits"),
            (b"rate:::1", "rate:<ip>"),
            (b"year:2024:12:31", "year:<id>:<id>:<id>"),
            (b"email:ann.b4@example.com", "email:<email>"),
            (b"\xac\xed\x00\x05t\x00\x08cart:101", "<java_header>cart:<id>"),
            (b"limit.198.51.100.35.tokens", "limit.<ip>.tokens"),
            (b"USER_10001_Cart_20002", "USER_<id>_Cart_<id>"),
            (b"web_cache_Z4n/0bTpniGtP8OgQTIboX", "web_cache_<token>"),
            (b"web_cache_qmdpqXkACs9bXuNqQTIboX", "web_cache_<token>"),
            (b"files/qmdpqXkACs9bXuNqQTIboX", "files/<token>"),
            (b"", ""),
        ] {
            let mut masked = Vec::new();
            super::mask_key(key, &mut masked);
            assert_eq!(super::spell(&masked), shape);
        }
    }
}
