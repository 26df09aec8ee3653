//! `migrate` of small keys onto three masters, beside `redis-cli --cluster import`, and how soon `--follow` ends.

mod programs;
mod stats;

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use programs::measure;
use test_servers::{Cluster, Server};

const MILLION: u32 = 1_000_000;

/// Of each four keys, two are strings with a TTL, one is a hash of three fields, and one a list.
fn filled(keys: u32) -> Server {
    let server = Server::standalone(&[]);
    let fill = "for id = ARGV[1] + 1, ARGV[1] + 25000 do
        redis.call('SET', 'user:' .. id .. ':name', 'name' .. id, 'EX', 86400)
        redis.call('SET', 'user:' .. id .. ':token', redis.sha1hex(id), 'EX', 86400)
        redis.call('HSET', 'user:' .. id .. ':cart', 'tea', 1, 'cup', 2, 'pot', id)
        redis.call('RPUSH', 'user:' .. id .. ':orders', id, id + 1)
    end";
    for start in (0..keys / 4).step_by(25_000) {
        redis::cmd("EVAL").arg((fill, 0, start)).exec(&mut server.connect()).unwrap();
    }
    server
}

fn size(cluster: &Cluster) -> u32 {
    cluster.nodes.iter().map(|node| node.run::<u32>("DBSIZE").unwrap()).sum()
}

/// The time from the last of 5,000 writes a second to the exit.
fn follow(mut migrate: Command, source: &Server) -> Duration {
    let mut child = migrate.arg("--follow").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let last_write = std::thread::scope(|scope| {
        let caught_up =
            scope.spawn(|| lines.find(|line| line.as_ref().unwrap().starts_with("following")).unwrap());
        let (con, mut rng, start, mut ticks_left) =
            (&mut source.connect(), fastrand::Rng::with_seed(1), Instant::now(), 1000);
        for tick in 0.. {
            std::thread::sleep((Duration::from_millis(10) * tick).saturating_sub(start.elapsed()));
            let mut writes = redis::pipe();
            (0..50)
                .for_each(|_| _ = writes.hincr(format!("user:{}:cart", rng.u32(1..MILLION / 4)), "tea", 1));
            writes.exec(con).unwrap();
            ticks_left -= u32::from(caught_up.is_finished());
            if ticks_left == 0 {
                break;
            }
        }
        Instant::now()
    });
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    assert!(child.wait().unwrap().success());
    last_write.elapsed()
}

fn main() {
    let (keyschema, folder) = (programs::keyschema(), tempfile::tempdir().unwrap());
    let [old, new] = [("old", "<id>"), ("new", "{<id>}")].map(|(name, id)| {
        let families =
            ["name", "token", "cart", "orders"].map(|part| format!("keys.{part} = 'user:{id}:{part}'\n"));
        let path = folder.path().join(name).to_str().unwrap().to_owned();
        std::fs::write(&path, format!("fields.id = 'u64'\n{}", families.concat())).unwrap();
        path
    });
    for keys in [MILLION, 10 * MILLION] {
        let (source, cluster) = (filled(keys), Cluster::start(&[]));
        let (from, to) = (source.url(), cluster.nodes[0].url());
        let arguments = ["migrate", &old, &new, "--url", &from, "--to", &to, "--apply"];
        let flush = || cluster.nodes.iter().for_each(|node| node.run("FLUSHALL").unwrap());
        let copy = || {
            flush();
            let measured = measure(&keyschema, &arguments, 0);
            assert_eq!(size(&cluster), keys);
            measured
        };
        if keys > MILLION {
            let (seconds, memory) = copy();
            println!("| {keys} keys | migrate {seconds:.1} s | {memory:.0} MB |");
            break;
        }
        let import = || {
            flush();
            let [from, to] = [&source, &cluster.nodes[0]].map(|server| format!("127.0.0.1:{}", server.port));
            let arguments = ["--cluster", "import", &to, "--cluster-from", &from, "--cluster-copy"];
            let (seconds, _) = measure(Path::new("redis-cli"), &arguments, 0);
            assert_eq!(size(&cluster), keys);
            seconds
        };
        // They take turns, so that a busy spell of the machine slows both.
        let (mut copies, mut imports) = (Vec::new(), Vec::new());
        for _ in 0..3 {
            copies.extend([copy(), copy(), copy()]);
            imports.push(import());
        }
        let (seconds, memory) = copies.into_iter().unzip();
        let [seconds, memory, import] = [seconds, memory, imports].map(stats::median);
        println!(
            "| {keys} keys | migrate {seconds:.1} s | {memory:.0} MB | redis-cli --cluster import {import:.1} s | {:.1}× |",
            import / seconds
        );

        flush();
        let command = |arguments: &[&str]| {
            let mut command = Command::new(&keyschema);
            command.args(arguments);
            command
        };
        println!(
            "| --follow | {:.2} s from the last write to the exit |",
            follow(command(&arguments), &source).as_secs_f64()
        );
        assert!(command(&arguments[..7]).arg("--verify").stdout(Stdio::null()).status().unwrap().success());
    }
}
