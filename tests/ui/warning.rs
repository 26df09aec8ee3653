#![deny(warnings)]

mod keys {
    keyschema::include_schema!("warning.toml");
}

fn main() {}
