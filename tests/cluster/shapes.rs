//! Transactions with `let`, `if`, `for` and scripts, and keys from anywhere.

use std::time::Duration;

use keyschema::{
    AnyKey, Key, SlotMismatch, by_slot,
    redis::{atomic, command, try_atomic, try_command},
};
use test_servers::Cluster;

use crate::{
    Result, shop,
    typed::{Owned, Spread, Text},
};

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn branches_loops_and_named_keys() -> Result {
    let con = &mut keyschema::redis::connect(Cluster::shared().url())?;
    let user = Owned::new("shapes");
    for (id, ttl, tags, expected) in
        [(1, Some(Duration::from_secs(90)), vec!["a", "b"], (1, 2)), (2, None, vec![], (2, 2))]
    {
        let replies: (i64, i64) = atomic!(
            let session = user.hash(id);
            let ip = format!("10.0.0.{id}");
            HSET(session, "ip", ip).ignore(),
            if let Some(ttl) = ttl { EXPIRE(session, ttl).ignore() },
            for tag in &tags {
                let own = user.any(tag).map_err(|error| error.to_string())?;
                if *tag == "a" { SET(own, 1).ignore() } else if id > 5 { DEL(own).ignore() } else { SET(&own, 2).ignore() }
                SADD(user.set(1), tag).ignore()
            },
            RPUSH(if id == 1 { user.list(1).erase() } else { user.any("dead")?.erase() }, id).ignore(),
            user.bump(1, 0),
            SCARD(user.set(1)),
        )
        .query(con)?;
        assert_eq!(replies, expected);
        let ttl_left: i64 = command!(TTL(user.hash(id))).query(con)?;
        assert!(if ttl.is_some() { ttl_left > 60 } else { ttl_left == -1 }, "{ttl_left}");
    }
    assert_eq!(command!(MGET(user.any("a")?, user.any("b")?)).query::<(u8, u8)>(con)?, (1, 2));
    assert_eq!(command!(LRANGE(user.any("dead")?, 0, -1)).query::<Vec<u8>>(con)?, [2]);

    let counted: (u8, u8) = atomic!(let key = Spread::key("shapes", 1)?; INCR(key), INCR(key)).query(con)?;
    assert_eq!(counted, (1, 2));
    let call = user.bump(1, 0);
    assert_eq!(atomic!(call).query::<(u8,)>(con)?, (3,));
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_command_that_is_left_halfway_is_not_sent() -> Result {
    let con = &mut keyschema::redis::connect(Cluster::shared().url())?;
    let user = Owned::new("halfway");
    let lengths: Vec<u8> = atomic!(for item in [Some("a"), None, Some("b"), None] {
        RPUSH(
            user.list(1),
            "first",
            match item {
                Some(item) => item,
                None => continue,
            },
        )
    })
    .query(con)?;
    assert_eq!(lengths, [2, 4]);
    Ok(())
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn a_user_without_sessions_can_log_out() -> Result {
    let con = &mut keyschema::redis::connect_async(Cluster::shared().url()).await?;
    let (user, sessions) = (Owned::new("logout"), Vec::<u32>::new());
    let logout = atomic!(
        DEL(for &id in &sessions {
            user.hash(id)
        })
        .ignore(),
        INCR(user.text(1))
    );
    assert_eq!(logout.query_async::<(u8,)>(con).await?, (1,));
    let nothing = atomic!(for &id in &sessions {
        DEL(user.hash(id))
    });
    nothing.exec_async(con).await?;
    assert_eq!(nothing.query::<Vec<u8>>(&mut keyschema::redis::connect(Cluster::shared().url())?)?, [0; 0]);
    Ok(())
}

struct Release {
    staging: Key<Text>,
    live: AnyKey,
}

impl Release {
    fn publish(&self) -> std::result::Result<redis::Cmd, SlotMismatch> {
        try_command!(RENAME(self.staging, self.live))
    }
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn keys_from_anywhere() -> Result {
    let con = &mut keyschema::redis::connect(Cluster::shared().url())?;
    let (ours, theirs) = (Owned::new("anywhere"), Owned::new("elsewhere"));
    let (a, b) = (ours.text(1), ours.text(2));
    assert_eq!(try_atomic!(INCR(a), INCRBY(b, 5), ours.bump(1, 0))?.query::<(u8, u8, u8)>(con)?, (1, 5, 2));
    Release { staging: b.clone(), live: ours.any("live")?.erase() }.publish()?.exec(con)?;

    let error = Release { staging: a.clone(), live: theirs.any("live")?.erase() }.publish().unwrap_err();
    assert_eq!((error.families(), error.slots()), (["Text", "Any"], [ours.slot(), theirs.slot()]));
    assert_eq!(
        error.to_string(),
        format!(
            "the keys must share a slot, but one of `Text` is in slot {} and one of `Any` is in slot {}",
            ours.slot(),
            theirs.slot()
        )
    );
    assert_eq!(try_atomic!(INCR(a), theirs.bump(1, 0)).unwrap_err().families(), ["Text", "Text"]);

    let mut existing = 0;
    for keys in by_slot([a.erase(), b.erase(), ours.any("live")?.erase(), theirs.text(1).erase()]).values() {
        existing += try_command!(EXISTS(for key in keys {
            key
        }))?
        .query::<u8>(con)?;
    }
    assert_eq!(existing, 2);
    Ok(())
}

#[test]
fn a_duration_is_written_in_the_commands_unit() {
    let (group, time, seconds) = (Owned::new("a"), Duration::from_millis(1500), 7);
    let last_words = |command: redis::Cmd, count: usize| {
        let words: Vec<_> = String::from_utf8(command.get_packed_command())
            .unwrap()
            .lines()
            .step_by(2)
            .map(String::from)
            .collect();
        words[words.len() - count..].join(" ")
    };
    assert_eq!(last_words(command!(EXPIRE(group.text(1), time, "NX")), 2), "2 NX");
    assert_eq!(last_words(command!(EXPIRE(group.text(1), seconds)), 1), "7");
    assert_eq!(last_words(command!(PSETEX(group.text(1), &time, "v")), 2), "1500 v");
    assert_eq!(last_words(command!(SET(group.text(1), "v", "px", Duration::from_nanos(1))), 2), "px 1");
    assert_eq!(last_words(command!(SET(shop::Profile::key(1), "v", "EX", shop::Profile::TTL)), 2), "EX 3600");
    assert_eq!(last_words(command!(BRPOP(group.list(1), group.list(2), time)), 1), "1.500");
    assert_eq!(last_words(command!(BLMPOP(time, group.list(1), "LEFT")), 4), "1.500 1 t:{a}:list:1 LEFT");
    assert_eq!(
        last_words(command!(XREAD("BLOCK", time, "STREAMS", (group.stream(1), "$"))), 4),
        "1500 STREAMS t:{a}:stream:1 $"
    );
}
