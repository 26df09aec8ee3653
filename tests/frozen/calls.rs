//! Frozen: a program that uses shaped calls, keys from anywhere, generic helpers and `fred`.
//!
//! If a change breaks this file, it breaks users' code. Add to it; never edit it.

use std::time::Duration;

use keyschema::{
    AnyFamily, AnyKey, ChannelFamily, Family, HashFamily, Key, ListFamily, SetFamily, SlotMismatch,
    SortedSetFamily, StreamFamily, StringFamily, TextFamily,
    redis::{self as checked, Job},
};

mod keys {
    keyschema::include_schema!("tests/frozen/calls.toml");
}

const HOUR: Duration = Duration::from_secs(3600);

fn words(command: &redis::Cmd) -> String {
    let packed = String::from_utf8(command.get_packed_command()).unwrap();
    packed.lines().skip(2).step_by(2).collect::<Vec<_>>().join(" ")
}

fn store<F: StringFamily + TextFamily>(key: &Key<F>) -> (redis::Cmd, &str) {
    (checked::command!(SET(key, 1, "PX", F::TIME_TO_LIVE.unwrap_or_default())), key.as_str())
}

fn of_any_type<F: HashFamily + ListFamily + SetFamily + SortedSetFamily + StreamFamily + ChannelFamily>(
    key: &Key<F>,
) -> Option<&str> {
    key.to_str()
}

#[test]
fn helpers_and_keys_from_anywhere() {
    let name = keys::Name::key(1);
    assert_eq!(
        (words(&store(&name).0).as_str(), store(&name).1),
        ("SET user:{1}:name 1 PX 3600000", "user:{1}:name")
    );
    assert_eq!(<keys::Name as Family>::TIME_TO_LIVE, Some(HOUR));
    assert_eq!(of_any_type(&keys::Note::key(1)), Some("user:{1}:note"));

    let [name, note, other]: [AnyKey; 3] =
        [name.erase(), keys::Note::key(1).erase(), keys::Note::key(2).erase()];
    let untyped: &Key<AnyFamily> = &name;
    assert_eq!(
        (name.family(), serde_json::to_string(untyped).unwrap().as_str()),
        ("Name", r#""user:{1}:name""#)
    );
    assert_eq!(words(&checked::try_command!(DEL(name, note)).unwrap()), "DEL user:{1}:name user:{1}:note");
    let mismatch: SlotMismatch = checked::try_atomic!(DEL(name), DEL(other)).unwrap_err();
    assert_eq!((mismatch.families(), mismatch.slots()), (["Name", "Note"], [9842, 5649]));
    assert!(keyschema::fred::try_command!(DEL(name, other)).is_err());
    assert!(keyschema::fred::try_atomic!(DEL(name), DEL(note)).is_ok());
}

#[expect(dead_code, reason = "it only has to compile")]
async fn with_redis(
    con: &mut checked::Connection,
    shared: &mut checked::AsyncConnection,
    user: keys::User,
    ttl: Option<Duration>,
) -> redis::RedisResult<()> {
    let shaped: checked::Transaction = checked::atomic!(
        let name = user.name();
        for part in ["a", "b"] { APPEND(name, part).ignore() },
        if let Some(ttl) = ttl { EXPIRE(name, ttl).ignore() } else { PERSIST(user.note()).ignore() },
        user.touch(),
    );
    shaped.exec(con)?;
    let copy = || checked::optimistic!(let name: String = GET(user.name()); SET(user.note(), name));
    copy().attempts(3).exec(con)?;
    copy().query_async::<()>(shared).await?;

    let jobs: [Job; 2] = [checked::command!(INCR(user.note())).into(), user.touch().into()];
    let _: Vec<redis::RedisResult<i64>> = checked::run_many(con, jobs.clone())?;
    checked::run_many_async::<i64>(shared, jobs).await?;
    checked::set_many_ex(con, [(user.name(), 1)], HOUR)?;
    checked::set_many_ex_async(shared, [(user.name(), 1)], HOUR).await
}

#[expect(dead_code, reason = "it only has to compile")]
async fn with_fred(client: &fred::clients::Client, user: keys::User) -> Result<(), fred::error::Error> {
    use keyschema::fred::{Command, Transaction, atomic, command};

    let (command, transaction): (Command, Transaction) =
        (command!(GET(user.name())), atomic!(DEL(user.name()), user.touch()));
    command.query::<String>(client).await?;
    transaction.exec(&keyschema::fred::AllowRepeats(client.clone())).await?;
    user.touch().invoke_fred::<i64>(client).await?;
    let con = &mut checked::connect_async("redis://127.0.0.1").await.unwrap();
    let copy = checked::optimistic!(let name: String = GET(user.name()); SET(user.note(), name));
    copy.attempts(3).exec_async(con).await.unwrap();
    Ok(())
}

#[expect(dead_code, reason = "it only has to compile")]
async fn on_own_connections(url: &str, user: keys::User) -> Result<bool, Box<dyn std::error::Error>> {
    use checked::{AllowRepeats, Connector, RawKey};
    use keyschema::{ErrorOutcome, Outcome};

    fn any_sync(con: &mut impl checked::WatchConnection, user: &keys::User) -> redis::RedisResult<()> {
        checked::delete_many(con, [RawKey("old")])?;
        checked::optimistic!(let name: String = GET(user.name()); SET(user.note(), name)).exec(con)
    }
    any_sync(&mut checked::connect(url)?, &user)?;
    let connector = Connector::new(redis::Client::open(url)?)
        .or(redis::Client::open(url)?)
        .connection_timeout(HOUR)
        .response_timeout(HOUR)
        .retry_for(HOUR);
    let repeating = redis::cluster::ClusterClient::new([url])?.get_connection()?;
    checked::atomic!(DEL(user.name())).exec(&mut AllowRepeats(repeating))?;
    let con = &mut connector.connect_async().await?.clone();
    checked::optimistic!(
        let name: String = GET(user.name());
        if name.is_empty() { return Err(Box::<dyn std::error::Error>::from("no name")) }
        DEL(user.note()),
    )
    .exec_async(con)
    .await?;
    let error = user.touch().invoke::<()>(&mut connector.connect()?).unwrap_err();
    Ok(con.is_cluster() && matches!(error.outcome(), Outcome::NotRun | Outcome::MayHaveRun))
}
