//! Binary keys and arguments with real clients, and clients that put a prefix of their own before keys.

use test_servers::Server;

use super::{generate, languages, shell};
use crate::{Folder, migrate::data::snapshot};

#[test]
#[ignore = "needs Java, Go, Node and Python: run scripts/test --all"]
fn bytes_arrive_as_they_are_and_a_clients_prefix_stops_a_script_before_it_writes() {
    let (folder, programs) = (Folder::new(), languages("../frozen/bytes"));
    generate(&format!("{programs}/keys.toml"), &folder, "keys");
    let setup = format!(
        "cp '{programs}'/* .; for file in *.txt; do mv $file ${{file%.txt}}; done; cd \"$ROOT/tests/languages\"; cp go.mod go.sum package.json \"$OLDPWD\"; ln -s \"$PWD/node_modules\" \"$OLDPWD\"
         cd \"$OLDPWD\"; tsc --strict --skipLibCheck --target es2022 --module nodenext main.ts; mypy --strict main.py
         javac -cp \"$ROOT/tests/languages/target/jars/*\" -d classes *.java"
    );
    shell(&folder.path(""), &setup);
    let java = "java -cp \"classes:$ROOT/tests/languages/target/jars/*\" Main";
    for (client, has_prefix) in [
        ("node main.js ioredis", true),
        ("node main.js node-redis", false),
        (&format!("{java} jedis"), true),
        (&format!("{java} redisson"), true),
        ("python main.py", false),
        ("go run .", false),
    ] {
        let server = Server::standalone(&[]);
        shell(&folder.path(""), &format!("{client} {} ''", server.port));
        let stored = Vec::from_iter(
            snapshot([&server]).into_iter().map(|(key, value)| format!("{} {value}", key.escape_ascii())),
        );
        let keys = ["box:{7}:blob:\\x00\\xff", "box:{7}:item:1", "box:{7}:item:2", "box:{7}:last"];
        assert!(
            stored.len() == 4
                && stored
                    .iter()
                    .zip(keys)
                    .all(|(found, key)| found.starts_with(key) && found.contains("[0, 255]")),
            "{client}: {stored:?}"
        );

        for prefix in ["app:", "{app}:"].into_iter().filter(|_| has_prefix) {
            server.run::<()>("FLUSHALL").unwrap();
            let printed = shell(&folder.path(""), &format!("{client} {} '{prefix}'", server.port));
            assert_eq!(printed.matches("set `prefix` in the schema").count(), 2, "{client}: {printed}");
            assert_eq!(server.run("DBSIZE"), Ok(1), "{client}");
        }
    }
}

#[test]
#[ignore = "needs Python: run scripts/test --all"]
fn any_prefix_stops_any_script_whose_keys_would_lack_it() {
    let (folder, server) = (Folder::new(), Server::standalone(&[]));
    let scripts = [
        ("after_field", "['last']", "{ name = 'tasks', prefix_of = 'task' }", "ARGV[1] .. #ARGV"),
        (
            "chosen",
            "[{ one_of = ['short', 'long'], as = 'from' }]",
            "{ name = 'tasks', prefix_of = 'task' }",
            "ARGV[1] .. 1",
        ),
        (
            "listed",
            "[{ key = 'task', many = true }]",
            "{ name = 'base', pattern = 'y:{<queue>}:' }",
            "ARGV[1] .. 'task:1'",
        ),
        ("spelt", "['short']", "{ field = 'queue' }", "'y:{' .. ARGV[1] .. '}:task:1'"),
        ("extended", "['short']", "{ field = 'queue' }", "KEYS[1] .. ':1'"),
    ];
    let mut schema = "fields = { env = 'str', queue = 'str', id = 'u64' }
        keys = { last = '<env>:x:{<queue>}:last', task = 'y:{<queue>}:task:<id>', short = '{<queue>}:s', long = 'app_{<queue>}:l' }
        groups.line.keys = ['last', 'task', 'short', 'long']\n"
        .to_owned();
    for (name, keys, argument, key) in scripts {
        folder.write(&format!("{name}.lua"), format!("return redis.call('SET', {key}, 1)"));
        schema += &format!(
            "scripts.{name} = {{ file = '{name}.lua', group = 'line', keys = {keys}, args = [{argument}] }}\n"
        );
    }
    generate(&folder.write("keys.toml", &schema), &folder, "keys");
    let program = "import sys, redis, keys_keys as keys
call = eval('keys.Line(\"q\").' + sys.argv[2])
try: redis.Redis(port=int(sys.argv[1])).eval(call.source, len(call.keys), *[sys.argv[3] + key for key in call.keys], *call.args)
except redis.ResponseError as error: print(error)";
    folder.write("main.py", program);
    let run = |call: &str, prefix: &str| {
        server.run::<()>("FLUSHALL").unwrap();
        let printed = shell(&folder.path(""), &format!("python main.py {} '{call}' '{prefix}'", server.port));
        (printed, server.run::<Vec<String>>("KEYS *").unwrap())
    };
    let mut wrong = Vec::new();
    for call in ["after_field(\"test\")", "chosen(keys.ChosenFrom.SHORT)", "listed([7])", "spelt()"] {
        assert_eq!(run(call, ""), (String::new(), vec!["y:{q}:task:1".to_owned()]), "{call}");
        for prefix in ["app:", "app_", "{q}:"] {
            let (printed, written) = run(call, prefix);
            if !printed.contains("set `prefix`") || !written.is_empty() {
                wrong.push((call, prefix));
            }
        }
    }
    assert_eq!(wrong, []);
    let (printed, written) = run("listed([])", "app:");
    assert!(printed.contains("needs at least one key") && written.is_empty(), "{printed}");
    assert_eq!(run("extended()", "app:").1, ["app:{q}:s:1"]);
}
