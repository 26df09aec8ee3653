mod keys {
    keyschema::include_schema!("every_error_at_once.toml");
}

fn main() {}
