mod keys {
    keyschema::include_schema!("lost_tag.toml");
}

fn main() {
    use keys::*;
    let user = User::new(1);
    keyschema::redis::command!(MGET(user.name(), user.age()));
    let _: keyschema::Key<keys::Age> = Age::key(1);
}
