mod keys {
    keyschema::include_schema!("script.toml");
}

fn main() {}
