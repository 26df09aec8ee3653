//! Keys that are serialized Java strings, as Spring's `RedisTemplate` writes them by default.

use keyschema_server::Key;

/// The stream's magic number and version, and the tag of a string. Two bytes of length follow.
const HEADER: &[u8] = b"\xac\xed\x00\x05t";
const TEXT_START: usize = HEADER.len() + 2;

/// The string that `key` serializes, in UTF-8.
pub fn unwrapped(key: &[u8]) -> Option<Key> {
    let (length, text) = key.strip_prefix(HEADER)?.split_first_chunk()?;
    let text =
        cesu8::from_java_cesu8(text).ok().filter(|_| usize::from(u16::from_be_bytes(*length)) == text.len());
    Some(text?.into_owned().into())
}

/// The key that serializes `name`.
pub fn wrapped(name: &[u8]) -> Option<Key> {
    with_header(&cesu8::to_java_cesu8(str::from_utf8(name).ok()?))
}

/// `key`, whose text has changed, with the right length in its header.
pub fn mended(key: &[u8]) -> Option<Key> {
    with_header(key.get(TEXT_START..).filter(|_| key.starts_with(HEADER))?)
}

pub fn has_header_inside(key: &[u8]) -> bool {
    key.windows(HEADER.len()).skip(1).any(|window| window == HEADER)
}

fn with_header(text: &[u8]) -> Option<Key> {
    Some([HEADER, &u16::try_from(text.len()).ok()?.to_be_bytes(), text].concat())
}
