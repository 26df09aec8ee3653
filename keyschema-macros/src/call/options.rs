//! Lays out the commands that have keys after keywords: SORT, GEORADIUS, XREAD and their kin.

use keyschema_compiler::{RedisType, commands::Keyword};
use syn::{Error, Result};

use super::{
    layout::{Reader, Step, key},
    syntax,
};

impl Reader<'_, '_> {
    pub fn options(&mut self, types: &'static [RedisType]) -> Result<()> {
        let name = self.command.name;
        let options = self.command.options().ok_or_else(|| {
            Error::new(self.call.name.span(), format!("the options of {name} are not known"))
        })?;
        self.singles_up_to(options.first)?;
        let mut store = Vec::new();
        while !self.rest.is_empty() {
            let written = self.next()?;
            let word = syntax::string_literal(written).unwrap_or_default().to_uppercase();
            let Some(keyword) = options.keyword(word.as_bytes()) else {
                let known: Vec<_> = options.keywords.iter().map(|(known, _)| *known).collect();
                let message = format!(
                    "expected a keyword of {name} as a string literal, since a value here could turn the next argument into a key\nhelp: write one of \"{}\"",
                    known.join("\", \"")
                );
                return Err(Error::new_spanned(written, message));
            };
            let needed = if let Keyword::Values(values) = keyword { values } else { 1 };
            if self.rest.len() < needed {
                return Err(Error::new_spanned(
                    written,
                    format!("wrong number of arguments: {word} needs {needed} after it"),
                ));
            }
            match keyword {
                Keyword::Store if store.is_empty() => {
                    store = vec![Step::Single(written), key(self.next()?, types)?]
                }
                Keyword::Store => {
                    let message = format!(
                        "{name} can store only once: a server may check the slot of one key and write the other\nhelp: keep one, and COPY its result"
                    );
                    return Err(Error::new_spanned(written, message));
                }
                Keyword::Pattern
                    if !(word == "BY"
                        && syntax::string_literal(self.rest[0])
                            .is_some_and(|by| by.eq_ignore_ascii_case("nosort"))) =>
                {
                    let message = format!(
                        "a {word} pattern can read keys in any slot, and Redis 7 refuses every one on a cluster\nhelp: SORT without it, then read the keys with `keyschema::redis::get_many`; only `\"BY\", \"nosort\"` is allowed"
                    );
                    return Err(Error::new_spanned(self.rest[0], message));
                }
                Keyword::Values(_) | Keyword::Pattern => {
                    self.steps.push(Step::Single(written));
                    self.singles_up_to(self.position + needed)?;
                }
                Keyword::Streams | Keyword::Keys => {
                    let pairs = std::mem::take(&mut self.rest);
                    let pairs = self.pair_list(pairs, types, Step::Id, false)?;
                    self.steps.extend([Step::Single(written), Step::Streams(pairs)]);
                    return Ok(());
                }
            }
        }
        if options.keyword(b"STREAMS").is_some() {
            return Err(Error::new(
                self.call.name.span(),
                format!("{name} needs \"STREAMS\", and `(key, id)` pairs after it"),
            ));
        }
        // Last, or a key named `store` would make the server take the next option for a key.
        self.steps.extend(store);
        Ok(())
    }
}
