//! Which arguments of a command must be exactly one value each, according to `COMMAND DOCS`.

use std::collections::BTreeMap;

use crate::{Map, get};

/// The table's column for the command `name`.
pub fn column(name: &str, doc: &Map) -> String {
    let (arguments, mut keywords) = (children(doc), BTreeMap::new());
    add_keywords(&arguments, &mut keywords);
    let keywords: String = keywords.iter().map(|(word, count)| format!(" {word}={count}")).collect();
    format!("needs {}{keywords}", name.split(' ').count() + run_of(&arguments).count)
}

/// How many leading arguments are one value each, and whether no optional or repeated ones follow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    count: usize,
    is_whole: bool,
}

pub fn children(doc: &Map) -> Vec<Map> {
    get(doc, "arguments").unwrap_or_default()
}

pub fn has_flag(argument: &Map, flag: &str) -> bool {
    get::<Vec<String>>(argument, "flags").unwrap_or_default().iter().any(|known| known == flag)
}

fn run_of(arguments: &[Map]) -> Run {
    let mut count = 0;
    for argument in arguments {
        let is_certain = !has_flag(argument, "optional") && !has_flag(argument, "multiple");
        let run = if is_certain { with_keyword(argument) } else { Run { count: 0, is_whole: false } };
        count += run.count;
        if !run.is_whole {
            return Run { count, is_whole: false };
        }
    }
    Run { count, is_whole: true }
}

fn with_keyword(argument: &Map) -> Run {
    let run = after_keyword(argument);
    Run { count: run.count + usize::from(argument.contains_key("token")), ..run }
}

fn after_keyword(argument: &Map) -> Run {
    match get::<String>(argument, "type").unwrap_or_default().as_str() {
        "pure-token" => Run { count: 0, is_whole: true },
        "block" => run_of(&children(argument)),
        "oneof" => {
            let runs: Vec<_> = children(argument).iter().map(with_keyword).collect();
            let shortest = runs.iter().copied().min().unwrap_or(Run { count: 0, is_whole: false });
            Run { is_whole: runs.iter().all(|run| *run == shortest && run.is_whole), ..shortest }
        }
        _ => Run { count: 1, is_whole: true },
    }
}

/// For each keyword, the fewest values that follow it anywhere.
fn add_keywords(arguments: &[Map], keywords: &mut BTreeMap<String, usize>) {
    for argument in arguments {
        if let Ok(word) = get::<String>(argument, "token") {
            let takes_list = has_flag(argument, "multiple") && !has_flag(argument, "multiple_token");
            let count = if takes_list { 0 } else { after_keyword(argument).count };
            keywords
                .entry(word.to_uppercase())
                .and_modify(|known| *known = count.min(*known))
                .or_insert(count);
        }
        add_keywords(&children(argument), keywords);
    }
}
