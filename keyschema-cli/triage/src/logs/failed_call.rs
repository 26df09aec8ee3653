//! Extracts the call site, command and keys of a failed call from a log record.

use std::sync::LazyLock;

use keyschema_compiler::{
    analysis::commands::{Arguments, Command},
    text::show,
};
use regex::Regex;
use serde::Serialize;

use super::regex;
use crate::shapes::mask;

// These bound what one record can add to the report.
const MAX_CALL_SITE_CHARS: usize = 200;
const MAX_ARGUMENTS: usize = 256;
const MAX_KEY_SHAPES: usize = 8;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct FailedCall {
    pub call_site: Option<String>,
    pub command: Option<&'static str>,
    /// The distinct shapes of the keys.
    pub keys: Vec<String>,
}

/// A source file with a line number, and on the JVM or .NET the method before it.
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?:at (?<method>[\w.$/<>@`]+)(?:\(|\([^)\n]*\) in ))?(?<file>[\w./@~-]+\.(?:java|kt|scala|groovy|py|[cm]?[jt]s|rb|php|go|rs|cs))(?::|:line |\\?", line | on line |\()(?<line>\d+)"#,
    )
});
static NOT_THE_APPLICATION: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"^at (java|javax|jakarta|jdk|sun|kotlin|scala|reactor|io\.(lettuce|netty)|redis\.clients|org\.(redisson|springframework|apache)|StackExchange|System|Microsoft)\.",
        r"|(site|dist)-packages/|/lib/python|node_modules/|/gems/|/vendor/|/pkg/mod/|/\.cargo/|/rustc/|/go/src/runtime/",
    ))
});
/// The name of a logger, after the level.
static LOGGER: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"\b(?:ERROR|WARN(?:ING)?)\b:? +(?:\[[^\]\n]*\] +)?([A-Za-z_]\w*(?:(?:::|\.)[A-Za-z_]\w*)+)")
});
/// A command's name: in capitals, as ioredis and go-redis quote it, or as a method of phpredis.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"\b([A-Z][A-Z._]{2,})\b|(?:name|cmd|command)\\?"?[:=] ?\\?["']?([a-z]+)|RedisCluster(?:::|->)(\w+)"#,
    )
});
/// The argument list after a command's name: `params: [a, b]`, `args: [a, b]`, or the rest of the line.
static ARGUMENTS: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"\A(?s:.{0,200}?(?:params|args)\\?"?: ?\[([^\]]*))|\A ([^\n)]*)"#));
/// Only what is plainly a key is shown, since a log's arguments cannot be told apart for sure.
static KEY: LazyLock<Regex> = LazyLock::new(|| regex(r"^[\w{}.@-]*(:[\w{}.@-]+)+$"));

struct Words<'a>(Vec<&'a str>);

impl Arguments for Words<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn known(&self, position: usize) -> Option<&[u8]> {
        self.0.get(position).map(|word| word.as_bytes())
    }
}

impl FailedCall {
    pub fn in_record(text: &str) -> Self {
        let named = |found: regex::Captures<'_>| {
            let name = found.iter().skip(1).flatten().next()?;
            let command =
                Command::named(name.as_str().as_bytes()).filter(|command| !command.keys.is_empty())?;
            // Skip HTTP requests, such as `GET /cart`.
            (!text[name.end()..].starts_with(" /")).then_some((command, name.end()))
        };
        // A command with one key cannot cross slots by itself, so any other is the better guess.
        let call = COMMAND
            .captures_iter(text)
            .filter_map(named)
            .min_by_key(|(command, _)| !command.can_cross_slots());
        Self {
            call_site: call_site(text)
                .map(|site| show(site.chars().take(MAX_CALL_SITE_CHARS).collect::<String>())),
            command: call.map(|(command, _)| command.name),
            keys: call.map_or(Vec::new(), |(command, end)| key_shapes(command, &text[end..])),
        }
    }
}

fn call_site(text: &str) -> Option<String> {
    let mut frames = FRAME.captures_iter(text).filter(|frame| !NOT_THE_APPLICATION.is_match(&frame[0]));
    // Python lists the innermost frame last.
    let frame = if text.contains("Traceback (") { frames.last() } else { frames.next() };
    let spell = |frame: regex::Captures<'_>| match frame.name("method") {
        Some(method) => format!("{}({}:{})", method.as_str(), &frame["file"], &frame["line"]),
        None => format!("{}:{}", &frame["file"], &frame["line"]),
    };
    frame.map(spell).or_else(|| Some(LOGGER.captures(text)?[1].to_owned()))
}

fn key_shapes(command: &'static Command, after_name: &str) -> Vec<String> {
    let Some(list) = ARGUMENTS.captures(after_name).and_then(|found| found.get(1).or(found.get(2))) else {
        return Vec::new();
    };
    let words =
        list.as_str().split([' ', ',', '\n']).map(|word| word.trim_matches(['\'', '"', '\\', '[', ']']));
    let mut arguments = vec![command.name];
    for word in words.filter(|word| !word.is_empty()).take(MAX_ARGUMENTS) {
        arguments.push(word.trim_end_matches(':'));
        // A colon ends the arguments, as in `mget a b: CROSSSLOT …`.
        if word.ends_with(':') {
            break;
        }
    }
    let (arguments, mut found, mut shapes) = (Words(arguments), Vec::new(), Vec::new());
    // On an error, `found` still has the keys before the unclear argument.
    let _ = command.find_keys(&arguments, &mut found);
    for key in found.iter().filter(|key| key.is_certain).filter_map(|key| arguments.0.get(key.position)) {
        let mut masked = Vec::new();
        mask::mask_key(key.as_bytes(), &mut masked);
        let shape = mask::spell(&masked);
        if KEY.is_match(key) && !shapes.contains(&shape) && shapes.len() < MAX_KEY_SHAPES {
            shapes.push(shape);
        }
    }
    shapes
}
