//! Builds and times whole programs. It needs GNU time as /usr/bin/time.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// The optimised `keyschema` binary.
pub fn keyschema() -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    assert!(
        Command::new(env!("CARGO"))
            .args(["build", "--release", "-p", "keyschema-cli"])
            .current_dir(&root)
            .status()
            .unwrap()
            .success()
    );
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("../release/keyschema")
}

/// The seconds and the peak megabytes of a run.
pub fn measure(program: &Path, args: &[&str], status: i32) -> (f64, f64) {
    let output = Command::new("/usr/bin/time")
        .args(["-f", "%e %M"])
        .arg(program)
        .args(args)
        .stdout(Stdio::null())
        .output()
        .unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    let (seconds, kilobytes) = text.lines().last().unwrap().split_once(' ').unwrap();
    (seconds.parse().unwrap(), kilobytes.parse::<f64>().unwrap() * 1.024e-3)
}
