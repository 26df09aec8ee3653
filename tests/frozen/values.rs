//! Frozen: a program that uses values, functions and all keys of one owner.
//!
//! If a change breaks this file, it breaks users' code. Add to it; never edit it.

use std::time::Duration;

use keyschema::{
    AnyKey, Json, Key, OwnedKeys, Returns, ScriptCall, StaticTtlFamily, StringFamily, ValueFamily,
    redis::{self as checked, Connection, command},
};

mod keys {
    keyschema::include_schema!("tests/frozen/values.toml");
}

#[derive(keyschema::KeyField, Clone, Copy)]
struct UserId(u64);

#[derive(serde::Serialize, serde::Deserialize)]
struct Profile {
    name: String,
}

const HOUR: Duration = Duration::from_secs(3600);

#[test]
fn values_and_functions_keep_their_bytes() {
    let words = |command: redis::Cmd| {
        let packed = String::from_utf8(command.get_packed_command()).unwrap();
        packed.lines().skip(2).step_by(2).collect::<Vec<_>>().join(" ")
    };
    let (user, profile) = (keys::User::new(UserId(1)), Profile { name: "Ann".into() });
    assert_eq!(
        words(command!(SET(user.profile(), profile, "EX", HOUR))),
        r#"SET user:{1}:profile {"name":"Ann"} EX 3600"#
    );
    assert_eq!(words(command!(ZADD(user.friends(), 0.5, UserId(2)))), "ZADD user:{1}:friends 0.5 2");
    assert_eq!(words(command!(SADD(keys::Wallets::key(), user.balance()))), "SADD wallets user:{1}:balance");

    let call: ScriptCall<Returns<Option<(u64, String)>>> = user.hold(HOUR);
    assert_eq!(call.function(), Some(format!("hold_{}", &call.digest()[..16]).as_str()));
    assert_eq!(Vec::from_iter(call.erase().args()), [&b"3600000"[..], b"user:{1}:balance"]);

    let owned: OwnedKeys = keys::UserIdKeys::of(UserId(1));
    assert_eq!(owned.scan_pattern(), "user:{1}:*");
    assert_eq!(
        (owned.parse(b"user:{1}:friends"), owned.parse(b"user:{1}:other")),
        (Some(user.friends().erase()), None)
    );
}

#[expect(dead_code, reason = "it only has to compile")]
async fn calls(
    con: &mut Connection,
    shared: &mut checked::AsyncConnection,
    user: keys::User,
) -> redis::RedisResult<()> {
    fn copy<F: StringFamily + ValueFamily<T> + StaticTtlFamily, T>(
        con: &mut Connection,
        key: &Key<F>,
    ) -> redis::RedisResult<()> {
        checked::load(con, key)?.map_or(Ok(()), |value: T| checked::store(con, key, &value))
    }
    copy(con, &user.balance())?;
    let Json(profile): Json<Profile> = command!(GET(user.profile())).query(con)?;
    checked::store_ex(con, &user.profile(), &profile, HOUR)?;
    checked::store_many(con, [(user.balance(), 1)])?;
    checked::store_many_ex(con, [(user.profile(), &profile)], HOUR)?;
    checked::store_async(shared, &user.balance(), &1).await?;
    checked::store_ex_async(shared, &user.profile(), &profile, HOUR).await?;
    checked::store_many_async(shared, [(user.balance(), 1)]).await?;
    checked::store_many_ex_async(shared, [(user.profile(), profile)], HOUR).await?;
    let _: Vec<Option<u64>> = checked::load_many(con, [user.balance()])?;
    let _: Vec<Option<u64>> = checked::load_many_async(shared, [user.balance()]).await?;
    let _: Option<Profile> = checked::load_async(shared, &user.profile()).await?;
    let _: Option<(u64, String)> = user.hold(HOUR).invoke(con)?;

    for friend in command!(ZRANGE(user.friends(), 0, -1)).query::<Vec<UserId>>(con)? {
        let owned = keys::UserIdKeys::of(friend);
        let _: [Vec<AnyKey>; 2] = [owned.scan(con)?, owned.scan_async(shared).await?];
        let _: [u64; 2] = [owned.delete(con)?, owned.delete_async(shared).await?];
    }
    Ok(())
}
