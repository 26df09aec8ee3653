#![deny(deprecated)]

use keyschema::redis::{atomic, command};

mod keys {
    keyschema::include_schema!("dropped_ttl.toml");
}

mod strict {
    keyschema::include_schema!("strict_ttl.toml");
}

pub fn dropped(visit: keys::Visit, key: keyschema::Key<keys::Session>, user: u64, is_new: bool) {
    let _ = command!(SET(key, user));
    let _ = command!(MSET(visit.name(), user, visit.draft(1), user));
    let _ = command!(SUNIONSTORE(visit.seen(), visit.seen()));
    let _ = atomic!(EXPIRE(key, 60), SET(key, "EX", "NX"));
    let _ = atomic!(SET(key, user), EXPIRE(key, 60, "XX"));
    let _ = atomic!(SET(key, user), if is_new { EXPIRE(key, 60) });
    let _ = atomic!(SET(visit.draft(1), user), EXPIRE(visit.draft(2), 60));
    let _ = command!(RENAME(visit.name(), visit.session()));
    let _ = atomic!(let page = 1; SET(visit.draft(page), user), let page = 2; EXPIRE(visit.draft(page), 60));
    let _ = atomic!(for page in 0..3 { SET(visit.draft(page), user) }, for page in 0..2 { EXPIRE(visit.draft(page), 60) });
    let _ = command!(SET(strict::Banner::key(), user));
}

pub fn kept(visit: keys::Visit, key: keyschema::Key<keys::Session>, user: u64, is_new: bool) {
    let _ = command!(SET(key, user, "EX", keys::Session::TTL));
    let _ = command!(SET(key, user, "XX", "keepttl"));
    let _ = command!(SET(key, user, is_new.then_some(("EX", 60))));
    let _ = command!(MSET(visit.name(), user, visit.pinned(), user));
    let _ = atomic!(SET(key, user), if is_new { EXPIRE(&key, 60, "NX") } else { DEL(key) });
    let _ = atomic!(if is_new { SET(visit.session(), user) }, let same = visit.session(); PEXPIRE(same, 60));
    let _ = atomic!(MSET(for page in 0..2 { (visit.draft(page), user) }), for same in 0..2 { EXPIRE(visit.draft(same), 60) });
    let _ = command!(RENAME(visit.draft(1), visit.session()));
    let _ = atomic!(EXPIRE(visit.name(), 60), RENAME(visit.name(), visit.session()));
    let _ = atomic!(SET(visit.draft(1), user), RENAME(visit.draft(1), visit.session()), EXPIRE(visit.session(), 60));
}

fn main() {}
