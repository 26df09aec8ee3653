//! Patterns for `SCAN … MATCH`.

use alloc::string::String;

/// A glob that matches each `Some` literally, with a `*` for each run of `None`.
pub fn glob(pieces: &[Option<&[u8]>]) -> String {
    let mut glob = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        let Some(bytes) = piece else {
            if index == 0 || pieces[index - 1].is_some() {
                glob.push('*');
            }
            continue;
        };
        for chunk in bytes.utf8_chunks() {
            for character in chunk.valid().chars() {
                // Braces stay bare: escaping one would stop the server from scanning one slot only.
                if matches!(character, '*' | '?' | '[' | ']' | '\\') {
                    glob.push('\\');
                }
                glob.push(character);
            }
            glob.extend(chunk.invalid().iter().map(|_| '?'));
        }
    }
    glob
}

/// For a glob that is known at compile time. A plain function is the cheapest call for rustc to check.
pub fn owned(glob: &str) -> String {
    glob.into()
}
