#[derive(keyschema::KeyField)]
struct OrderId(u64);

keyschema::include_schema!("keys.toml");

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

#[derive(keyschema::KeyField)]
struct Pair(u64, u64);

#[derive(keyschema::KeyField)]
struct Borrowed<'a>(&'a str);

fn swapped(order: OrderId) {
    Profile::key(order);
}

fn main() {}
