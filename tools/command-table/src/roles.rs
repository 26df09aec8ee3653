//! Which arguments of a command are stored values, and which are scores or times, according to `COMMAND DOCS`.

use std::collections::BTreeMap;

use crate::{
    Map, get,
    needs::{children, has_flag},
};

/// The groups of commands whose keys can have a `value`.
const GROUPS: [&str; 7] = ["string", "list", "set", "sorted-set", "geo", "hash", "generic"];

/// The table's column for the command `name`, if one of its arguments is a value or a number.
pub fn column(name: &str, doc: &Map) -> Option<String> {
    let (arguments, mut keywords) = (children(doc), BTreeMap::new());
    add_keywords(&arguments, &mut keywords);
    let keywords: String = keywords.iter().map(|(word, roles)| format!(" {word}={roles}")).collect();
    let roles = "_".repeat(name.matches(' ').count()) + &in_order(&arguments) + &keywords;
    let has_values = GROUPS.contains(&get::<String>(doc, "group").ok()?.as_str());
    (has_values && says_something(&roles)).then(|| format!("takes {roles}"))
}

fn says_something(roles: &str) -> bool {
    roles.contains(['v', 'n', 'i', 'b'])
}

fn text(argument: &Map, property: &str) -> String {
    get(argument, property).unwrap_or_default()
}

/// The roles of the arguments that no keyword introduces, as far as their places are certain.
fn in_order(arguments: &[Map]) -> String {
    let (mut roles, mut is_certain) = (String::new(), true);
    for argument in arguments {
        let is_choice = text(argument, "type") == "oneof";
        let is_flag = |option: &Map| text(option, "type") == "pure-token";
        if is_choice && !has_flag(argument, "optional") && children(argument).iter().all(is_flag) {
            roles += if is_certain { "_" } else { "" };
        } else if is_choice || argument.contains_key("token") {
            is_certain = false;
        } else if has_flag(argument, "multiple") {
            return roles + "*" + &after_keyword(argument);
        } else if is_certain {
            roles += &after_keyword(argument);
        }
    }
    roles
}

fn after_keyword(argument: &Map) -> String {
    let name = text(argument, "name");
    match (text(argument, "type").as_str(), name.trim_end_matches(['1', '2'])) {
        ("pure-token" | "oneof", _) => "",
        ("block", _) => return in_order(&children(argument)),
        ("key", _) => "k",
        ("string", "value" | "member" | "element" | "pivot") => "v",
        ("string", name) if name.ends_with("-value") && argument.contains_key("token") => "v",
        ("double", "min" | "max") => "b",
        ("double", _) => "n",
        ("unix-time", _) | ("integer", "seconds" | "milliseconds" | "ttl" | "increment" | "decrement") => "i",
        _ => "_",
    }
    .to_owned()
}

fn add_keywords(arguments: &[Map], keywords: &mut BTreeMap<String, String>) {
    for argument in arguments {
        if argument.contains_key("token") && says_something(&after_keyword(argument)) {
            keywords.insert(text(argument, "token").to_uppercase(), after_keyword(argument));
        }
        add_keywords(&children(argument), keywords);
    }
}
