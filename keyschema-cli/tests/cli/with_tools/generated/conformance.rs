//! All five languages give the same keys, slots and refusals, and read the same keys back.

use std::fs::read_to_string;

use fastrand::Rng;

use super::{
    cases::{self, Model},
    drivers::{Driver, Language, hex},
    generate, languages, shell,
};
use crate::{Folder, keyschema};

/// A locale with other digits, and another encoding.
const JAVA: &str =
    "java -Duser.language=ar -Duser.country=EG -Duser.language.format=ar -Dfile.encoding=ISO-8859-1";

#[test]
#[ignore = "needs Java, Go, Node and Python: run scripts/test --all"]
fn random_schemas_and_the_frozen_one() {
    let (folder, mut rng) = (Folder::new(), Rng::with_seed(14));
    // Newtypes are Rust's alone.
    let frozen =
        read_to_string(languages("../frozen/format-1.toml")).unwrap().replace("rust = \"crate::", "doc = \"");
    folder.write("format-1.lua", read_to_string(languages("../frozen/format-1.lua")).unwrap());
    let schemas = ["a", "b", "c", "d"].into_iter().zip((0..3).map(cases::schema).chain([frozen]));
    let model = |(name, text)| {
        let path = folder.write(&format!("{name}.toml"), text);
        generate(&path, &folder, name);
        Model::new(
            name,
            &keyschema(&["docs", &path, "--format", "json"]).exits(0).json()["schemas"][0],
            &mut rng,
        )
    };
    let models: Vec<_> = schemas.map(model).collect();
    let manifest = format!(
        "package = {{ name = 'conformance', edition = '2024' }}\nworkspace = {{}}\n[dependencies]\nuuid = '1'\nkeyschema = {{ path = {:?}, features = ['lua', 'uuid'] }}",
        languages("../..")
    );
    folder.write("Cargo.toml", manifest);
    let programs = [
        (Language::Rust, "src/main.rs", "[ -e Cargo.lock ] || cp \"$ROOT/Cargo.lock\" .; cargo run --quiet --offline --target-dir \"$ROOT/target/tmp/conformance\"".to_owned()),
        (Language::Java, "Main.java", format!("javac -d classes *.java; {JAVA} -cp classes Main")),
        (Language::Go, "main.go", "go run .".to_owned()),
        (Language::TypeScript, "main.mjs", "tsc --target es2020 --module commonjs --lib es2020 ?.ts; node main.mjs".to_owned()),
        (Language::Python, "main.py", "python main.py".to_owned()),
    ];
    for (language, file, _) in &programs {
        let statements: String = models.iter().map(|model| Driver(*language, model).statements()).collect();
        let frame =
            read_to_string(languages(&format!("conformance/{}.txt", file.trim_start_matches("src/"))))
                .unwrap();
        folder.write(file, frame.replace("STATEMENTS", &statements));
    }

    // The keys to parse are those that Rust builds, as they are and with a byte changed.
    folder.write("keys.txt", "");
    let built = shell(&folder.path(""), &programs[0].2);
    let mut keys = Vec::new();
    for key in built.lines().filter_map(|line| Some(line.split_once(' ')?.0)) {
        keys.push(key.to_owned());
        for _ in 0..3 {
            let (at, extra) = (
                2 * rng.usize(..key.len() / 2),
                [&b""[..], b"0", b"+", b"A", b":", b"%", b"\xff", "٣".as_bytes(), b"_", b" "]
                    [rng.usize(..10)],
            );
            keys.push(format!("{}{}{}", &key[..at], hex(extra), &key[at + 2 * rng.usize(..2)..]));
        }
    }
    assert!(keys.len() > 2000 && built.matches("refused").count() > 30, "{built}");
    folder.write("keys.txt", keys.join("\n"));
    let expected = shell(&folder.path(""), &programs[0].2);
    for (language, _, command) in &programs[1..] {
        let actual = shell(&folder.path(""), command);
        let difference = actual
            .lines()
            .zip(expected.lines())
            .enumerate()
            .find(|(_, (actual, expected))| actual != expected);
        assert!(difference.is_none() && actual.len() == expected.len(), "{language:?}: {difference:?}");
    }
}

/// These programs hold the released names, scripts' inputs, and values that Rust has no type for.
#[test]
#[ignore = "needs Java, Go, Node and Python: run scripts/test --all"]
fn the_frozen_programs() {
    let folder = Folder::new();
    generate("tests/frozen/languages.toml", &folder, "keys");
    let expected = read_to_string(languages("../frozen/languages/expected.txt")).unwrap();
    for command in [
        &format!("javac -Xlint:all -Werror -d classes *.java; {JAVA} -cp classes Main"),
        "test -z \"$(gofmt -l .)\"; go vet .; go run .",
        "tsc --strict --target es2020 --module commonjs main.ts; node main.js",
        "ruff check --quiet --no-cache main.py; mypy --strict --no-error-summary main.py; python main.py",
    ] {
        assert_eq!(
            shell(&folder.path(""), &format!("cp \"$ROOT\"/tests/frozen/languages/* .; {command}")),
            expected,
            "{command}"
        );
    }
}
