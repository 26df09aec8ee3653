mod keys {
    keyschema::include_schema!("bad_toml.toml");
}
use keys::*;

fn main() {
    let _ = (First::key(), keys::Second::key());
}
