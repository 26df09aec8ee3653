//! A new file in `libraries/` must get into the binary.

fn main() {
    println!("cargo::rerun-if-changed=libraries");
}
