//! Binary keys and arguments with real clients, and clients that put a prefix of their own before keys.

use test_servers::Server;

use super::{generate, languages, shell};
use crate::{Folder, migrate::data::snapshot};

#[test]
#[ignore = "needs Java, Go, Node and Python: run scripts/test --all"]
fn bytes_arrive_as_they_are_and_a_clients_prefix_stops_a_script_before_it_writes() {
    let (folder, programs) = (Folder::new(), languages("with_schema/bytes"));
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
fn a_prefix_is_seen_before_a_field_that_the_argument_lacks() {
    let (folder, server) = (Folder::new(), Server::standalone(&[]));
    folder.write("put.lua", "redis.call('SET', KEYS[1], 1) return redis.call('SET', ARGV[1] .. '7', 1)");
    let schema = "fields = { env = 'str', queue = 'str', id = 'u64' }
        keys = { last = '<env>:x.y:{<queue>}:last', task = 'y:{<queue>}:task:<id>' }
        groups.line.keys = ['last', 'task']
        scripts.put = { file = 'put.lua', group = 'line', keys = ['last'], args = [{ name = 'tasks', prefix_of = 'task' }] }";
    generate(&folder.write("keys.toml", schema), &folder, "keys");
    let program = "import sys, redis, keys_keys
call = keys_keys.Line('q').put('test')
try: redis.Redis(port=int(sys.argv[1])).eval(call.source, 1, sys.argv[2] + call.keys[0], *call.args)
except redis.ResponseError as error: print(error)";
    folder.write("main.py", program);
    for (prefix, keys) in [("app:", 0), ("", 2)] {
        let printed = shell(&folder.path(""), &format!("python main.py {} '{prefix}'", server.port));
        assert_eq!((printed.contains("set `prefix`"), server.run("DBSIZE")), (keys == 0, Ok(keys)));
    }
}
