//! Any schema that compiles can be generated.

use std::collections::BTreeSet;

use keyschema_compiler::{Source, check, is_valid_name, text::toml_string};

use super::{assert_quiet, generate};
use crate::Folder;

/// Every word of the generated files is tried as the name of a family, a field, a script and a variant.
#[test]
#[ignore = "needs Java, Go, Node and Python: run scripts/test --all"]
fn names_and_texts_cannot_break_the_code_and_a_thousand_families_compile() {
    let folder = Folder::new();
    generate("tests/frozen/format-1.toml", &folder, "a");
    let code = ["A.java", "a/keys.go", "a.ts", "a_keys.py"]
        .map(|file| std::fs::read_to_string(folder.path(file)).unwrap())
        .join(" ");
    let snake_case = |word: &str| {
        let spell = |letter: char| {
            if letter.is_ascii_uppercase() {
                format!("_{}", letter.to_ascii_lowercase())
            } else {
                letter.into()
            }
        };
        word.chars().map(spell).collect::<String>().trim_matches('_').to_owned()
    };
    let more = "class func lambda package l o i wait notify get_class to_string constructor then eval seek read_byte b b_support array map \
                set object promise symbol value_error word_key word_ttl new_all all_key_list a_1 init";
    let mut types = BTreeSet::new();
    let mut words: BTreeSet<_> = code
        .split(|found: char| !found.is_ascii_alphanumeric() && found != '_')
        .chain(more.split(' '))
        .map(snake_case)
        .collect();
    words.extend((words.len()..1100).map(|number| format!("filler{number}")));
    let taken_in_rust = [
        "new",
        "place",
        "clone",
        "into",
        "try_into",
        "slot",
        "scan_patterns",
        "prefix",
        "all",
        "kind",
        "run",
    ];
    words.retain(|word| {
        is_valid_name(word)
            && word.len() < 24
            && !taken_in_rust.contains(&word.as_str())
            && types.insert(word.replace('_', ""))
    });
    words.extend((words.len()..1000).map(|number| format!("more{number}")));

    let text = "*/ \\u000a \\uZZ \"\"\" `${x}` '' `` @ts-ignore {@link x} <b> é \u{2028} \r \0 😀 \\";
    let (doc, in_key) = (toml_string(text), text.replace(['{', '}'], "").replace('<', "<<"));
    let mut schema = format!(
        "rules = {{ oversized-tag = 'off' }}\nfields.tag_value = {{ type = 'str', doc = {doc}, not = [{}] }}\n",
        toml_string("\"\\\r")
    );
    for (number, word) in words.iter().enumerate().filter(|(_, word)| *word != "tag_value") {
        schema += &format!("fields.{word} = '{}'\n", ["u64", "str", "raw", "u16", "escaped"][number % 5]);
        let pattern = toml_string(&format!(
            "{{<tag_value>}}:{number}:{}:<{word}>",
            if number < 9 { &in_key } else { "" }
        ));
        schema += &format!(
            "keys.{word} = {{ pattern = {pattern}{} }}\n",
            if number < 9 { format!(", doc = {doc}, owner = {doc}, ttl = '1s'") } else { String::new() }
        );
    }
    let (all, some) = (Vec::from_iter(&words), Vec::from_iter(words.iter().filter(|word| word.len() < 5)));
    schema += &format!(
        "fields.kind = {{ type = 'enum', values = {some:?} }}\nkeys.run = 'run:<kind>'\ngroups.all = {{ keys = {all:?}, doc = {doc} }}\n"
    );
    let args =
        Vec::from_iter(some.iter().take(150).map(|word| format!("{{ name = '{word}', type = 'i32' }}")))
            .join(", ");
    schema += &format!(
        "scripts.run = {{ file = 'long.lua', group = 'all', keys = [{{ key = 'class', as = 'first' }}], doc = {doc}, args = [{args}] }}\n"
    );
    let lua = format!(
        "{}return [[{}{}]]",
        "-- \\u000a */ \"\"\" é\r\n".repeat(5000),
        "`${x}` \\",
        "😀".repeat(20_000)
    );
    folder.write("long.lua", &lua);
    let found = check([Source::new("b.toml", schema.as_str()).with_neighbour("long.lua", &lua)]).diagnostics;
    assert!(found.is_empty(), "{}", found[0].message);

    generate(&folder.write("b.toml", schema), &folder, "b");
    for (schema, name) in [
        ("tests/frozen/modules.toml", "c"),
        ("schemas/asynq.toml", "d"),
        ("schemas/redisson.toml", "h"),
        ("tests/frozen/languages.toml", "f"),
    ] {
        generate(schema, &folder, name);
    }
    generate(&folder.write("g.toml", "keys.only = 'only'"), &folder, "g");
    assert_quiet(&folder);
}
