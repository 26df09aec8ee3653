//! `triage` on 2 GB of ever-new ids, and `audit` of a million keys beside `redis-cli --memkeys`.
//! Needs GNU time as /usr/bin/time, the `redis-cli` of Redis 8 (or its path in `KEYSCHEMA_TEST_CLI`), and
//! 2 GB in the temporary folder.

mod programs;

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
};

use programs::measure;
use test_servers::Server;

const CAPTURE_BYTES: usize = 2_000_000_000;
const SCHEMA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../schemas/shop.toml");

/// Of every eleven lines, six belong to operations that fail.
fn write_capture(path: &Path) {
    let (mut file, mut rng, mut written) =
        (BufWriter::new(File::create(path).unwrap()), fastrand::Rng::with_seed(1), 0);
    while written < CAPTURE_BYTES {
        let (id, other, uuid) = (
            rng.u32(..),
            rng.u32(..),
            format!("{:08x}-e29b-41d4-a716-{:012x}", rng.u32(..), rng.u64(..1 << 48)),
        );
        let name: String = (0..9).map(|_| rng.lowercase()).collect();
        let time = format!(
            "1798218739.{:06} [0 10.0.{}.{}:{}]",
            rng.u32(..1_000_000),
            rng.u8(..),
            rng.u8(..),
            rng.u16(1024..)
        );
        let lines = format!(
            r#"{time} "GET" "item:{{sku{id}}}:price"
{time} "SET" "session:{uuid}" "{{\"user\":{id},\"roles\":[\"buyer\"]}}" "EX" "3600"
{time} "MGET" "item:{{sku{id}}}:price" "item:{{sku{id}}}:stock"
{time} "HGETALL" "order:{other}:items"
{time} "ZINCRBY" "leaderboard:7d" "1" "{id}"
{time} "MGET" "profile:{id}" "profile:{other}"
{time} "DEL" "inbox:{name}:unread" "inbox:{name}:last"
{time} "MULTI"
{time} "SET" "order:{id}:status" "paid"
{time} "RPUSH" "order:{id}:audit" "paid"
{time} "EXEC"
"#
        );
        file.write_all(lines.as_bytes()).unwrap();
        written += lines.len();
    }
    file.into_inner().unwrap().sync_all().unwrap();
}

/// A million lines of real code in Python and JavaScript, from what `scripts/languages` has installed.
fn copy_code() -> tempfile::TempDir {
    let (folder, installed) =
        (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/languages"));
    for (root, extension) in [(".venv", "py"), ("node_modules", "js")] {
        let files = walkdir::WalkDir::new(installed.join(root))
            .sort_by_file_name()
            .into_iter()
            .map(|entry| entry.expect("run scripts/languages first"));
        let mut lines = 0;
        for (number, file) in files
            .filter(|file| {
                file.file_type().is_file() && file.path().extension().is_some_and(|own| own == extension)
            })
            .enumerate()
        {
            let text = std::fs::read(file.path()).unwrap();
            if lines < 500_000 && text.len() < 1 << 20 {
                lines += text.iter().filter(|&&byte| byte == b'\n').count();
                std::fs::write(folder.path().join(format!("{number}.{extension}")), text).unwrap();
            }
        }
        assert!(lines >= 500_000, "{root} has only {lines} lines");
    }
    folder
}

fn main() {
    let keyschema = programs::keyschema();
    let capture = tempfile::NamedTempFile::new().unwrap();
    write_capture(capture.path());
    for (name, args, status) in [
        ("triage", &[][..], 1),
        ("triage --schema", &["--schema", SCHEMA], 1),
        ("triage --draft", &["--draft"], 0),
    ] {
        let (seconds, memory) =
            measure(&keyschema, &[&["triage", capture.path().to_str().unwrap()], args].concat(), status);
        println!("| `{name}` | {:.0} MB/s | {memory:.0} MB |", CAPTURE_BYTES as f64 / 1e6 / seconds);
    }
    let piped =
        ["-c", r#"cat "$1" | "$0" triage -"#, keyschema.to_str().unwrap(), capture.path().to_str().unwrap()];
    let (seconds, memory) = measure(Path::new("sh"), &piped, 1);
    println!("| `cat … \\| triage -` | {:.0} MB/s | {memory:.0} MB |", CAPTURE_BYTES as f64 / 1e6 / seconds);

    let (small, code) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../keyschema-cli/tests/data/captures/shop.txt"), copy_code());
    let folder = code.path().to_str().unwrap();
    let best = |program: &Path, args: &[&str]| {
        (0..5).map(|_| measure(program, args, 1)).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
    };
    let (seconds, memory) = best(&keyschema, &["triage", small, "--source", folder]);
    let (grep, _) = best(Path::new("grep"), &["-r", "user:[0-9]*:name", folder]);
    println!("| `--source`, a million lines | {seconds:.2} s | {memory:.0} MB | grep -r {grep:.2} s |");

    let server = Server::standalone(&[]);
    let cli = std::env::var("KEYSCHEMA_TEST_CLI").unwrap_or_else(|_| "redis-cli".into());
    for millions in [1, 3] {
        // Every key has a tag of its own, and a type and a TTL to check: the most work there is.
        let fill = "for i = ARGV[1] + 1, ARGV[1] + 100000 do redis.call('SET', 'item:{sku' .. i .. '}:price', i, 'EX', 3600) end";
        for start in (0..millions * 1_000_000).step_by(100_000) {
            redis::cmd("EVAL").arg(fill).arg(0).arg(start).exec(&mut server.connect()).unwrap();
        }
        let (seconds, memory) =
            measure(&keyschema, &["audit", "--url", &server.url(), "--schema", SCHEMA], 0);
        let port = server.port.to_string();
        let memkeys = |more: &[&str]| {
            measure(Path::new(&cli), &[&["-h", "127.0.0.1", "-p", &port, "--memkeys"], more].concat(), 0).0
        };
        let (theirs, in_batches) = (memkeys(&[]), memkeys(&["--count", "1000"]));
        println!(
            "| {millions} million keys | audit {seconds:.1} s | {memory:.0} MB | --memkeys {theirs:.1} s | --count 1000 {in_batches:.1} s |"
        );
    }
}
