//! `migrate` between products whose DUMP formats differ.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use test_servers::{Product, Server, wait_until};

use crate::migrate::{
    Change, assert_stopped,
    data::{self, assert_same, renamed, snapshot},
    ends, problems,
};

#[test]
#[ignore = "needs Redis 8 and Valkey: run scripts/test --all"]
fn every_kind_and_the_ttls_of_fields_go_between_redis_8_and_valkey() {
    for products in [[Product::Redis8, Product::Valkey], [Product::Valkey, Product::Redis8]] {
        let ([source, target], change) = (products.map(Server::of), Change::of_things());
        let con = &mut source.connect();
        data::every_kind(con);
        data::big_keys(con);
        data::run(
            con,
            b"",
            "HPEXPIREAT thing:hash 9000000000000 FIELDS 1 a; HPEXPIREAT thing:big-hash 9000000000001 FIELDS 1 77",
        );
        change.run(&format!("{} --apply", ends(&source, &target))).exits(0);
        assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
        assert_eq!(
            target.run("HPEXPIRETIME thing:{hash}:data FIELDS 2 a b"),
            Ok((9_000_000_000_000_i64, -1))
        );
        assert_eq!(
            target.run("HPEXPIRETIME thing:{big-hash}:data FIELDS 1 77"),
            Ok((9_000_000_000_001_i64,))
        );
        target.run::<()>("HPERSIST thing:{hash}:data FIELDS 1 a").unwrap();
        assert_eq!(
            problems(&change.run(&format!("{} --verify", ends(&source, &target))).exits(1)),
            ["different thing:{hash}:data"]
        );
    }
}

#[test]
#[ignore = "needs Redis 8: run scripts/test --all"]
fn what_the_target_cannot_hold_is_refused_by_name_before_any_write() {
    let (source, change) = (Server::of(Product::Redis8), Change::of_things());
    let con = &mut source.connect();
    data::every_kind(con);
    data::run(
        con,
        b"",
        "HEXPIRE thing:hash 9000 FIELDS 1 a; XADD thing:orders IDMP shop first * a 1; XNACK thing:stream g FAIL IDS 1 2-1",
    );
    (0..50).for_each(|at| {
        data::run(con, b"thing:vectors", &format!("VADD @ VALUES 2 {at} 0.5 e{at} SETATTR {{}}"))
    });
    let older = Server::standalone(&["--rename-command", "RESTORE", ""]);
    let err = change.run(&format!("{} --apply", ends(&source, &older))).exits(2).err;
    assert!(
        ["`thing:vectors`", "`thing:orders`", "`thing:stream`"].iter().all(|key| err.contains(key))
            && snapshot([&older]).is_empty(),
        "{err}"
    );
    let without_field_ttls =
        Server::cluster_of_one(Product::Valkey, &["--rename-command", "HPEXPIRETIME", ""]);
    let err = change.run(&ends(&source, &without_field_ttls)).exits(2).err;
    assert!(
        err.contains("`thing:hash` cannot be carried whole: it is a hash whose fields have TTLs"),
        "{err}"
    );

    let twin = Server::of(Product::Redis8);
    for mode in ["--apply", "--apply", "--verify"] {
        change.run(&format!("{} {mode}", ends(&source, &twin))).exits(0);
    }
    twin.run::<()>("VSETATTR thing:{vectors}:data e7 {\"a\":1}").unwrap();
    assert_eq!(
        problems(&change.run(&format!("{} --verify", ends(&source, &twin))).exits(1)),
        ["different thing:{vectors}:data"]
    );
}

#[test]
#[ignore = "needs Kvrocks: run scripts/test --all"]
fn json_is_copied_by_type_and_a_filter_is_refused() {
    let ([source, target], change) = ([Product::Kvrocks; 2].map(Server::of), Change::of_things());
    data::run(
        &mut source.connect(),
        b"thing:cart",
        "JSON.SET @ $ {\"a\":[1,2.5]}; EXPIRE @ 5000; HSET thing:hash a 1; BF.ADD thing:seen a",
    );
    assert!(
        change.run(&ends(&source, &target)).exits(2).err.contains("`thing:seen` cannot be carried whole")
    );
    source.run::<()>("DEL thing:seen").unwrap();
    change.run(&format!("{} --apply", ends(&source, &target))).exits(0);
    assert_eq!(target.run("JSON.GET thing:{cart}:data"), Ok("{\"a\":[1,2.5]}".to_owned()));
    assert!(
        change
            .run(&ends(&source, &Server::standalone(&[])))
            .exits(2)
            .err
            .contains("`thing:cart` cannot be carried whole")
    );
}

#[test]
#[ignore = "needs Redis 8: run scripts/test --all"]
fn the_silent_commands_of_redis_8_are_followed() {
    let ([source, target], change) = ([Product::Redis8; 2].map(Server::of), Change::of_things());
    data::every_kind(&mut source.connect());
    for lines in ["XDELEX @ DELREF IDS 1 3-1", "XCFGSET @ IDMP-DURATION 500", "XNACK @ g FAIL IDS 1 2-1"] {
        let running = change.follow(&ends(&source, &target));
        data::run(&mut source.connect(), b"thing:stream", lines);
        running.signal("INT");
        assert_eq!(running.end().exits(0).json()["problems"], serde_json::json!([]));
        assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
    }
    assert!(
        format!("{:?}", target.run::<redis::Value>("XINFO STREAM thing:{stream}:data")).contains("int(500)")
    );
}

#[test]
#[ignore = "needs Redis 8: run scripts/test --all"]
fn keys_that_change_their_type_are_followed_onto_a_server_that_cannot_restore_them() {
    let (source, change) = (Server::of(Product::Redis8), Change::of_things());
    let target = Server::standalone(&["--rename-command", "RESTORE", ""]);
    let is_over = AtomicBool::new(false);
    let running = std::thread::scope(|scope| {
        scope.spawn(|| {
            let (con, mut rng, start) = (&mut source.connect(), fastrand::Rng::with_seed(20), Instant::now());
            while !is_over.load(Ordering::Relaxed) && start.elapsed().as_secs() < 60 {
                let write =
                    rng.choice(["SET @ 1", "HSET @ a 1", "RPUSH @ a", "SADD @ a", "XADD @ 1-1 a 1"]).unwrap();
                data::run(
                    con,
                    format!("thing:{}", rng.u8(..50)).as_bytes(),
                    &format!("MULTI; DEL @; {write}; EXEC"),
                );
            }
        });
        wait_until("there are keys", || source.calls_of("exec") > 200);
        let running = change.follow(&format!("{} --timeout 1", ends(&source, &target)));
        wait_until("many readings have failed", || source.errors_of("WRONGTYPE") > 300);
        let writes = target.calls_of("rpush");
        wait_until("it goes on", || target.calls_of("rpush") > writes + 50);
        is_over.store(true, Ordering::Relaxed);
        running
    });
    running.finish().exits(0);
    assert_same(&snapshot([&target]), &renamed(&snapshot([&source])));
}

#[test]
#[ignore = "needs Redis 8: run scripts/test --all"]
fn the_lru_order_is_kept_or_the_plan_says_that_it_is_not() {
    let [source, target] = [Product::Redis8; 2].map(Server::of);
    data::every_kind(&mut source.connect());
    data::big_keys(&mut source.connect());
    std::thread::sleep(Duration::from_millis(3100));
    let options = format!("--url {} --to {} --apply", source.url(), target.url());
    assert!(!Change::of_things().run(&options).exits(0).out.contains("LRU"));
    for name in ["text", "hash", "stream", "big-list"] {
        assert!(source.run::<u64>(&format!("OBJECT IDLETIME thing:{name}")).unwrap() >= 2, "{name}");
    }
    source.run::<()>("ACL SETUSER default -client|no-touch").unwrap();
    assert!(Change::of_things().run(&options).exits(0).out.contains("counts as used, for LRU"));
}

#[test]
#[ignore = "needs Redis 8 and Valkey: run scripts/test --all"]
fn a_field_that_expires_is_no_foreign_write_and_hides_none() {
    for (product, mode, status) in [
        (Product::Redis8, "--nodes 1", 0),
        (Product::Valkey, "--nodes 1", 0),
        (Product::Redis8, "--merge", 1),
    ] {
        let ([source, target], change) = ([product; 2].map(Server::of), Change::of_things());
        let running = change.follow(&format!("{} {mode}", ends(&source, &target)));
        let fill = "for i = 1, 300 do local key = 'thing:' .. i
            redis.call('HSET', key, 'a', 1) if i % 2 == 0 then redis.call('HSET', key, 'b', 2) end
            redis.call('HPEXPIRE', key, 1000 + 5 * i, 'FIELDS', 1, 'a') end";
        data::eval(&source, fill);
        wait_until("the fields are gone", || {
            source.run("DBSIZE") == Ok(150) && target.run("DBSIZE") == Ok(151)
        });
        if mode == "--merge" {
            target.run::<()>("HSET thing:{2}:data b theirs").unwrap();
        }
        data::eval(&source, "for i = 1, 300 do redis.call('HSET', 'thing:' .. i, 'b', 3) end");
        assert_eq!(problems(&running.finish().exits(status)), ["taken thing:{2}:data"][..status as usize]);
    }
}

#[test]
#[ignore = "needs Redis 8 and Valkey: run scripts/test --all"]
fn fields_that_expire_hide_no_other_write() {
    for (product, theirs) in [
        (Product::Redis8, "HPEXPIREAT @ 9100000000000 FIELDS 1 late"),
        (Product::Redis8, "HSETEX @ PXAT 9000000000000 FIELDS 1 late theirs"),
        (Product::Valkey, "HSETEX @ PXAT 9000000000000 FIELDS 1 new theirs"),
    ] {
        let (source, target, key) = (Server::of(product), Server::of(product), "thing:{hash}:data");
        let lines = "HSET @ soon 1 late 1 never 1; HPEXPIREAT @ 9000000000000 FIELDS 1 late; HEXPIRE @ 2 FIELDS 1 soon";
        data::run(&mut source.connect(), b"thing:hash", lines);
        let running = Change::of_things().follow(&ends(&source, &target));
        running.signal("STOP");
        wait_until("a field has expired", || target.run(&format!("HEXISTS {key} soon")) == Ok(false));
        data::run(&mut target.connect(), key.as_bytes(), theirs);
        let fields = || {
            [format!("HMGET {key} late new never"), format!("HPEXPIRETIME {key} FIELDS 1 late")]
                .map(|command| target.run::<redis::Value>(&command))
        };
        let before = fields();
        source.run::<()>("HSET thing:hash never 2").unwrap();
        running.signal("CONT");
        let run = running.finish();
        assert_eq!(fields(), before, "{theirs}");
        assert_stopped(run, "another client has written");
    }
}

#[test]
#[ignore = "needs Redis 8 and Valkey: run scripts/test --all"]
fn a_hash_is_followed_whose_fields_expire_all_the_time() {
    for (product, fields) in [(Product::Redis8, 5000), (Product::Redis8, 30_000), (Product::Valkey, 30_000)] {
        let (source, target) = (Server::of(product), Server::of(product));
        let fill = "redis.call('HSETEX', 'thing:sessions', 'PX', i * 20, 'FIELDS', 1, i, i)";
        data::eval(&source, &format!("for i = 1, {fields} do {fill} end"));
        let running = Change::of_things().follow(&ends(&source, &target));
        for turn in 0..2 {
            source.run::<()>(&format!("HSET thing:sessions turn {turn}")).unwrap();
            wait_until("the change is carried", || target.run("HGET thing:{sessions}:data turn") == Ok(turn));
        }
        running.finish().exits(0);
    }
}

#[test]
#[ignore = "needs Redis 8 and Kvrocks: run scripts/test --all"]
fn small_and_big_keys_are_followed_onto_kvrocks() {
    let [source, target] = [Product::Redis8, Product::Kvrocks].map(Server::of);
    let lines = "XADD @ 1-1 a 1; XADD @ 2-1 a 2; XGROUP CREATE @ g 0; XGROUP CREATE thing:none g 0 MKSTREAM; SET thing:text 1";
    data::run(&mut source.connect(), b"thing:log", lines);
    let fill = "for i = 1, 30000 do redis.call('HSET', 'thing:a', i, i) redis.call('SADD', 'thing:b', i) end";
    data::eval(&source, fill);
    let running = Change::of_things().follow(&ends(&source, &target));
    let lines = "HSET thing:a 77 new; DEL thing:b; SET thing:text new; XREADGROUP GROUP g ann STREAMS @ >";
    data::run(&mut source.connect(), b"thing:log", lines);
    running.finish().exits(0);
    for read in ["HGET thing:{a}:data 77", "GET thing:{text}:data"] {
        assert_eq!(target.run(read), Ok("new".to_owned()));
    }
    assert_eq!(target.run::<Vec<String>>("KEYS *").unwrap().len(), 4);
    assert_eq!(target.run::<Vec<redis::Value>>("XRANGE thing:{log}:data - +").unwrap().len(), 2);
    assert_eq!(target.run("XACK thing:{log}:data g 1-1"), Ok(1));
}

#[test]
#[ignore = "needs Redis 8: run scripts/test --all"]
fn a_hash_is_not_copied_again_for_an_expiry() {
    let [source, target] = [Product::Redis8; 2].map(Server::of);
    data::run(&mut source.connect(), b"thing:hash", "HSET @ a 1 b 2; HEXPIRE @ 2 FIELDS 1 a");
    let running = Change::of_things().follow(&ends(&source, &target));
    wait_until("the field is gone", || source.run("HLEN thing:hash") == Ok(1));
    assert_eq!(running.finish().exits(0).json()["written"], 1);
}
