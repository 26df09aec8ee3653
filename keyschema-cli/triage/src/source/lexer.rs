//! Finds the strings in a source file of any language, each with what is joined to it or filled into it.

use std::ops::Range;

use super::literal::{Part, fill, is_name_byte, last_name, push_text};

/// A string that has no white space, and so may be a key.
pub struct Spelling {
    pub parts: Vec<Part>,
    /// Where its expression is in the file.
    pub span: Range<usize>,
}

/// What the search needs to know of a language.
#[derive(Clone, Copy)]
pub struct Syntax {
    comments: &'static [&'static str],
    /// The operators that join strings.
    joins: &'static [&'static str],
    /// `'` starts a character, or a lifetime.
    has_characters: bool,
    /// Values need no quotes.
    pub is_settings: bool,
}

const LUA: Syntax = Syntax { comments: &["--"], joins: &[".."], has_characters: false, is_settings: false };
/// A longer string is taken for prose or data.
const MAX_LEN: usize = 200;
const MAX_OPERANDS: usize = 16;
/// Calls that add to a string, as those of Java's `StringBuilder`.
const APPENDS: [&str; 3] = [").append(", ").Append(", ").concat("];

impl Syntax {
    /// `None` for prose and data.
    pub fn of(extension: &str) -> Option<Self> {
        let like_c = Self { comments: &["//", "/*"], joins: &["+"], ..LUA };
        Some(match extension {
            "md" | "txt" | "rst" | "adoc" | "log" | "csv" | "tsv" | "html" | "svg" | "css" | "lock"
            | "map" | "sum" | "snap" => return None,
            "java" | "kt" | "scala" | "go" | "rs" | "cs" | "c" | "h" | "cc" | "cpp" | "hpp" | "swift" => {
                Self { has_characters: true, ..like_c }
            }
            "php" => Self { comments: &["//", "/*", "#"], joins: &["."], ..LUA },
            "pl" | "pm" => Self { comments: &["#"], joins: &["."], ..LUA },
            "py" | "rb" | "rake" | "cr" | "ex" | "exs" | "sh" | "bash" | "toml" => {
                Self { comments: &["#"], joins: &["+", "<<", "<>"], ..LUA }
            }
            "lua" => LUA,
            "yml" | "yaml" | "properties" | "env" | "ini" | "conf" | "cfg" | "json" => {
                Self { is_settings: true, ..like_c }
            }
            _ => like_c,
        })
    }
}

pub fn line_around(text: &[u8], at: usize) -> Range<usize> {
    memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1)
        ..memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |end| at + end)
}

/// Calls `found` for each string of `text`, outside comments.
pub fn spellings(text: &[u8], syntax: Syntax, found: &mut dyn FnMut(Spelling)) {
    if syntax.is_settings {
        return settings(text, found);
    }
    let (lexer, mut at, mut floor) = (Lexer { text, syntax }, 0, 0);
    let may_start = |byte: &u8| matches!(byte, b'"' | b'\'' | b'`' | b'/' | b'#' | b'-');
    while let Some(skipped) = text.get(at..).and_then(|rest| rest.iter().position(may_start)) {
        at += skipped;
        if let Some(end) = lexer.comment_end(at) {
            (at, floor) = (end, end);
        } else if let Some((content, end)) = lexer.literal(at) {
            if memchr::memmem::find(&text[content.clone()], b"redis.call").is_some() {
                spellings(&text[content.clone()], LUA, &mut |spelling| {
                    let span = content.start + spelling.span.start..content.start + spelling.span.end;
                    found(Spelling { span, ..spelling })
                });
            }
            at = lexer.expression(floor, at, found).max(end);
            floor = at;
        } else {
            at = lexer.regex_end(at).unwrap_or(at + 1);
        }
    }
}

/// The values of lines such as `key-prefix: shop`.
fn settings(text: &[u8], found: &mut dyn FnMut(Spelling)) {
    let mut end = 0;
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        end += line.len();
        let Some(sign) = line.iter().position(|byte| b"=:".contains(byte)) else { continue };
        let value =
            line[sign + 1..].trim_ascii().split(|byte| b"\"' ,".contains(byte)).find(|word| !word.is_empty());
        if let Some(value) =
            value.filter(|value| value.len() <= MAX_LEN && !line.trim_ascii().starts_with(b"#"))
        {
            let mut parts = Vec::new();
            fill(&mut parts, value);
            found(Spelling { parts, span: end - line.len() + sign + 1..end });
        }
    }
}

struct Lexer<'t> {
    text: &'t [u8],
    syntax: Syntax,
}

impl Lexer<'_> {
    fn comment_end(&self, at: usize) -> Option<usize> {
        let rest = &self.text[at..];
        let opening = self.syntax.comments.iter().find(|opening| rest.starts_with(opening.as_bytes()))?;
        if *opening != "/*" {
            return Some(at + memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1));
        }
        // `src/*` in the text of a page opens no comment.
        let is_path = self.text[..at].last().is_some_and(|&byte| is_name_byte(byte));
        let rest = if is_path { &rest[line_around(rest, 0)] } else { rest };
        Some(at + memchr::memmem::find(rest, b"*/")? + 2)
    }

    /// The end of a regular expression such as `/["/]/`, whose quotes and slashes start nothing.
    fn regex_end(&self, at: usize) -> Option<usize> {
        let is_operand =
            self.text[..at].trim_ascii_end().last().is_some_and(|byte| b"(,=:[!&|?".contains(byte));
        if self.text[at] != b'/' || self.syntax.has_characters || !is_operand {
            return None;
        }
        let (mut end, mut is_in_class) = (at + 1, false);
        loop {
            match *self.text.get(end).filter(|_| end < at + MAX_LEN)? {
                b'\\' => end += 1,
                b'\n' => return None,
                b'[' => is_in_class = true,
                b']' => is_in_class = false,
                b'/' if !is_in_class => return Some(end + 1),
                _ => {}
            }
            end += 1;
        }
    }

    /// The content of the literal whose quote is at `at`, and where it ends.
    fn literal(&self, at: usize) -> Option<(Range<usize>, usize)> {
        let quote = *self.text.get(at).filter(|byte| b"\"'`".contains(byte))?;
        if self.text[at..].starts_with(&[quote; 3]) {
            let end = at + 3 + memchr::memmem::find(&self.text[at + 3..], &[quote; 3])?;
            return Some((at + 3..end, end + 3));
        }
        let (mut end, mut depth) = (at + 1, 0_u32);
        loop {
            match *self.text.get(end)? {
                b'\\' => end += 1,
                b'\n' if quote != b'`' => return None,
                // Code in `${…}` and `#{…}` may have quotes of its own.
                b'{' if depth > 0
                    || (b"$#".contains(&self.text[end - 1]) && self.closes_on_its_line(end)) =>
                {
                    depth += 1
                }
                b'}' => depth = depth.saturating_sub(1),
                byte if byte == quote && depth == 0 => break,
                _ => {}
            }
            end += 1;
        }
        let is_character = end == at + 2 || self.text[at + 1] == b'\\';
        (quote != b'\'' || !self.syntax.has_characters || is_character).then_some((at + 1..end, end + 1))
    }

    fn closes_on_its_line(&self, at: usize) -> bool {
        self.text[at..].iter().take(MAX_LEN).take_while(|&&byte| byte != b'\n').any(|&byte| byte == b'}')
    }

    /// Comments count as space.
    fn skip_space(&self, mut at: usize) -> usize {
        loop {
            at = self.text.len() - self.text[at..].trim_ascii_start().len();
            match self.comment_end(at) {
                Some(end) => at = end,
                None => return at,
            }
        }
    }

    /// Reads the expression around the literal at `first`, which starts no earlier than `floor`. Returns its end.
    fn expression(&self, floor: usize, first: usize, found: &mut dyn FnMut(Spelling)) -> usize {
        let is_item = self
            .literal(first)
            .is_some_and(|(content, _)| content.len() == 1 || !self.text[content].contains(&b':'));
        let is_list = is_item && self.is_joined_list(first);
        let joins = if is_list { &[","] } else { self.syntax.joins };
        let (mut parts, mut is_key, mut start) = (Vec::new(), true, self.without_label(floor, first));
        while let Some(operand) =
            self.operand_before(floor, start, joins).filter(|_| parts.len() < MAX_OPERANDS)
        {
            parts.splice(..0, [Part::Value(last_name(&self.text[operand.clone()]).to_vec())]);
            parts.splice(1..1, is_list.then(|| Part::Text(b":".to_vec())));
            start = operand.start;
        }

        let (mut at, mut end) = (first, first);
        for _ in 0..MAX_OPERANDS {
            let label = self.text[at..].iter().take(2).take_while(|byte| b"fFrbu$@s".contains(byte)).count();
            if let Some((content, after)) = self.literal(at + label) {
                let content = &self.text[content];
                // The separator that `join` takes is no item.
                if is_list && content == b":" {
                    parts.clear();
                }
                is_key &=
                    content.len() <= MAX_LEN && ((is_list && content == b":") || fill(&mut parts, content));
                end = after;
            } else if let Some(after) = self.operand_end(at) {
                parts.push(Part::Value(last_name(&self.text[at..after]).to_vec()));
                end = after;
            } else {
                break;
            }
            let next = self.skip_space(end);
            let follows = |join: &&&str| self.text[next..].starts_with(join.as_bytes());
            let Some(join) = joins.iter().chain(&APPENDS).find(follows) else { break };
            at = self.skip_space(next + join.len());
            if is_list && !parts.is_empty() {
                push_text(&mut parts, b":");
            }
        }
        if is_key && !parts.is_empty() {
            self.fill_in_arguments(&mut parts, end);
            found(Spelling { parts, span: start..end });
        }
        end
    }

    /// Gives the placeholders of a format the names or the texts of the arguments that follow it at `at`.
    fn fill_in_arguments(&self, parts: &mut [Part], mut at: usize) {
        let mut leads: &[&str] = &[",", "% (", "%", ".format(", ".formatted("];
        for part in parts.iter_mut().filter(|part| **part == Part::Value(Vec::new())) {
            at = self.skip_space(at);
            let Some(lead) = leads.iter().find(|lead| self.text[at..].starts_with(lead.as_bytes())) else {
                return;
            };
            let start = self.skip_space(at + lead.len());
            (*part, at) = match (self.literal(start), self.operand_end(start)) {
                (Some((content, end)), _) => (Part::Text(self.text[content].to_vec()), end),
                (_, Some(end)) => (Part::Value(last_name(&self.text[start..end]).to_vec()), end),
                _ => return,
            };
            leads = &[","];
        }
    }

    /// Whether the line joins a list with colons, or a function such as `key` gets one.
    fn is_joined_list(&self, at: usize) -> bool {
        let is_item = self.text[..at].trim_ascii_end().last().is_some_and(|byte| b"[({,".contains(byte));
        let line = || &self.text[line_around(&self.text[..self.text.len().min(at + MAX_LEN)], at)];
        let has = |word: &str| {
            memchr::memmem::find(&line()[line().len().saturating_sub(2 * MAX_LEN)..], word.as_bytes())
                .is_some()
        };
        let callee = self.text[..at].strip_suffix(b"(").map_or(&[][..], last_name);
        let ends = |word: &[u8]| {
            callee.len() >= word.len() && callee[callee.len() - word.len()..].eq_ignore_ascii_case(word)
        };
        ends(b"key")
            || (is_item && (has("oin(") || has("oin ") || has("implode(")) && (has("\":\"") || has("':'")))
    }

    /// The start of a literal with the letters before its quote, such as the `f` of an f-string.
    fn without_label(&self, floor: usize, quote: usize) -> usize {
        quote
            - self.text[floor..quote]
                .iter()
                .rev()
                .take(2)
                .take_while(|byte| b"fFrbu$@s".contains(byte))
                .count()
    }

    fn is_path_byte(&self, at: usize) -> bool {
        let (byte, text) = (self.text[at], self.text);
        let is_in = |pair: &[u8]| text[at..].starts_with(pair) || text[..=at].ends_with(pair);
        is_name_byte(byte)
            || b"$@&".contains(&byte)
            || is_in(b"->")
            || is_in(b"::")
            || text[at..].starts_with(b"?.")
            || text[at..].starts_with(b"!.")
            || (byte == b'.' && !self.syntax.joins.contains(&".") && !is_in(b".."))
    }

    /// The end of a variable, a path or a call.
    fn operand_end(&self, start: usize) -> Option<usize> {
        let mut end = self.word_end(start + usize::from(self.text[start..].starts_with(b"*")))?;
        let is_cast = self.text[start] == b'(' && self.text[end..].starts_with(b" ");
        if is_cast && self.text.get(end + 1).is_some_and(|&byte| is_name_byte(byte)) {
            end = self.word_end(end + 1)?;
        }
        // A chain of calls may be wrapped before a dot.
        loop {
            let next = self.skip_space(end);
            match self.word_end(next).filter(|_| self.text[next] == b'.') {
                Some(after) => end = after,
                None => return Some(end),
            }
        }
    }

    /// The end of a path or a call that has white space only between its brackets.
    fn word_end(&self, start: usize) -> Option<usize> {
        self.last_in_word(start..self.text.len().min(start + MAX_LEN), b"([", b")]").map(|last| last + 1)
    }

    /// The last of `positions` that is still in a path or a call. Read backwards, closing brackets open.
    fn last_in_word(
        &self,
        positions: impl Iterator<Item = usize>,
        opening: &[u8],
        closing: &[u8],
    ) -> Option<usize> {
        let mut depth = 0_u32;
        let is_inside = |&at: &usize| {
            match self.text[at] {
                byte if opening.contains(&byte) => depth += 1,
                byte if closing.contains(&byte) && depth > 0 => depth -= 1,
                _ => return depth > 0 || self.is_path_byte(at),
            }
            true
        };
        positions.take_while(is_inside).last()
    }

    /// The variable, path or call that is joined to what starts at `next`.
    fn operand_before(&self, floor: usize, next: usize, joins: &[&str]) -> Option<Range<usize>> {
        let before = self.text[floor..next].trim_ascii_end();
        let end = floor
            + joins
                .iter()
                .chain(&APPENDS)
                .find_map(|join| before.strip_suffix(join.as_bytes()))?
                .trim_ascii_end()
                .len();
        self.last_in_word((floor.max(end.saturating_sub(MAX_LEN))..end).rev(), b")]", b"([")
            .map(|start| start..end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(extension: &str, code: &str) -> String {
        let mut all = Vec::new();
        spellings(code.as_bytes(), Syntax::of(extension).unwrap(), &mut |Spelling { parts, .. }| {
            let spell = |part: &Part| match part {
                Part::Text(text) => text.escape_ascii().to_string(),
                Part::Value(name) => format!("<{}>", name.escape_ascii()),
            };
            all.push(String::from_iter(parts.iter().map(spell)));
        });
        all.join(" ")
    }

    #[test]
    fn each_language_has_its_ways_to_build_a_string() {
        for (extension, code, expected) in [
            ("java", r#"get("trip:" + trip.id() + ":fare"); // "no""#, "trip:<>:fare"),
            ("java", "Keys.APP + id\n  + ':' + \"x\"; /* \"no\" */ log(\"a b\")", "<APP><id>:x"),
            (
                "java",
                r#"new StringBuilder("a:").append(id).append(":b"); String.join(":", "c", id)"#,
                "a:<id>:b c:<id>",
            ),
            ("go", r#"fmt.Sprintf("a:{%d}:%05s", id, b)"#, "a:{<id>}:<b>"),
            ("rs", r#"fn f<'a>(x: &'a str) { format!("a:{{{id}}}:{}", x) }"#, "a:{<id>}:<x>"),
            (
                "py",
                "f\"{self.prefix}:a:{user.id!s}\" # 'no'\n\"\"\"It's 'no'\"\"\"\n':'.join(['b', id])",
                "<prefix>:a:<id> : b:<id>",
            ),
            ("ts", "`a:{${user.id}}:${pick(\"x\")}`; [\"b\", id, \"c\"].join(\":\")", "a:{<id>}:<> b:<id>:c"),
            ("rb", "\"a:#{params[\"id\"]}:b\"", "a:<>:b"),
            ("php", "'a:' . $user->id . ':b'; \"c:$id:{$x}\"", "a:<id>:b c:<id>:<x>"),
            ("ts", "s.replace(/\\/*$/, x); s.split(/[/`]/); <p>src/* x</p>\n'a:' + u?.id + ':b'", "a:<id>:b"),
            ("java", "\"a:\" + (long) id + \":\" + user\n.id() // c\n+ \":b\"", "a:<id>:<>:b"),
            ("go", r#""a:" + *id + ":{7}""#, "a:<id>:{7}"),
            ("cs", "$\"a:{id}\"", "a:<id>"),
            ("kt", "val s = \"\"\"\nreturn redis.call('get', 'a:' .. ARGV[1])\"\"\"", "get a:<>"),
            ("yml", "redis:\n  prefix: \"shop:\" # x\n# a: b", "shop:"),
        ] {
            assert_eq!(found(extension, code), expected, "{code}");
        }
    }

    #[test]
    fn any_bytes_are_read_without_a_panic() {
        let mut rng = fastrand::Rng::with_seed(23);
        let pieces = [
            "\"", "'", "`", "\\", "{", "}", "$", "%", "(", ")", "+", ".", "a", "f", ":", ",", "\n", " ",
            "/*", "#", "join(", "\":\"", "<",
        ];
        let mut strings = 0;
        for _ in 0..20_000 {
            let code = String::from_iter((0..rng.usize(..14)).map(|_| pieces[rng.usize(..pieces.len())]));
            strings += usize::from(!found(["rs", "php", "py", "yml"][rng.usize(..4)], &code).is_empty());
        }
        assert!(strings > 1000);
    }
}
