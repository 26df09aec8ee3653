use keyschema::redis::{Connection, atomic, command, load, store, store_many};

mod keys {
    keyschema::include_schema!("values.toml");
}

#[derive(keyschema::KeyField)]
pub struct UserId(u64);

#[derive(serde::Serialize, serde::Deserialize)]
struct Profile;

fn calls(page: keys::Page, user: UserId, seconds: u64, text: String) {
    let _ = command!(SET(page.views(), text));
    let _ = command!(SET(page.profile(), "{}"));
    let _ = command!(INCR(page.profile()));
    let _ = command!(INCRBYFLOAT(page.views(), 0.5));
    let _ = command!(ZADD(page.board(), user, 900));
    let _ = command!(ZADD(page.board(), [(user, 900)]));
    let _ = command!(SETEX(page.title(), text, seconds));
    let _ = command!(EXPIRE(page.title(), user));
    let _ = command!(INCRBY(page.views(), 1.5));
    let _ = command!(HSET(page.stock(), "tea", -1.5));
    let _ = command!(SADD(page.index(), page.title()));
    let _ = command!(SET(if seconds > 0 { page.untyped() } else { page.views() }, text));
    let _ = atomic!(RENAME(page.title(), page.views()));
    let _ = keyschema::fred::command!(MSET(page.untyped(), text, page.views(), text));
}

fn strings(con: &mut Connection, page: keys::Page) {
    let _ = store(con, &page.views(), "many");
    let _ = store_many(con, [(page.title(), 1)]);
    let _ = store(con, &page.lock(), "me");
    let _ = load(con, &page.untyped());
    let _ = load(con, &page.stock());
}

fn main() {}
