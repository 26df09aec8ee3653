//! The values of number, string and keyword tokens.

use full_moon::tokenizer::{StringLiteralQuoteType, Symbol, TokenType};

use super::{loading::Rejected, tree::Kind};

/// What `token` stands for; `None` if it is no literal. `next` is the byte after it.
pub(super) fn literal(token: &TokenType, next: Option<u8>) -> Result<Option<Kind>, Rejected> {
    Ok(Some(match token {
        TokenType::Number { text } => {
            // Lua reads on through letters, and through dots as long as it has met no letter.
            let runs_on = |next: u8| {
                next.is_ascii_alphanumeric()
                    || next == b'_'
                    || (next == b'.' && !text.contains(char::is_alphabetic))
            };
            if next.is_some_and(runs_on) {
                return Err(Rejected::MalformedNumber);
            }
            Kind::Number(text.parse::<i32>().ok().map(i64::from))
        }
        TokenType::StringLiteral { literal, quote_type, .. } => {
            let bytes = match quote_type {
                StringLiteralQuoteType::Brackets => literal.strip_prefix('\n').unwrap_or(literal).into(),
                _ => unescape(literal.as_bytes()).ok_or(Rejected::LargeEscape)?,
            };
            Kind::Text(Some(bytes).filter(|_| !literal.contains('\r')))
        }
        TokenType::Symbol { symbol: Symbol::Nil } => Kind::Nil,
        TokenType::Symbol { symbol: Symbol::False } => Kind::False,
        TokenType::Symbol { symbol: Symbol::True } => Kind::True,
        TokenType::Symbol { symbol: Symbol::Ellipsis } => Kind::Varargs,
        _ => return Ok(None),
    }))
}

/// The escapes of Lua 5.1, where `\x` is just `x`.
fn unescape(mut written: &[u8]) -> Option<Vec<u8>> {
    const BEL: u8 = 7;
    let mut bytes = Vec::new();
    while let [first, rest @ ..] = written {
        written = rest;
        if *first != b'\\' {
            bytes.push(*first);
            continue;
        }
        let digits = rest.iter().take(3).take_while(|byte| byte.is_ascii_digit()).count();
        let (escape, later) = rest.split_at_checked(digits.max(1))?;
        // `\a` to `\r` are the consecutive bytes from BEL on.
        bytes.push(match b"abtnvfr".iter().position(|letter| *letter == escape[0]) {
            Some(index) => BEL + index as u8,
            None if digits > 0 => str::from_utf8(escape).ok()?.parse().ok()?,
            None => escape[0],
        });
        written = later;
    }
    Some(bytes)
}
