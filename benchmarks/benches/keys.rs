//! Building keys and finding their slots, beside `format!`, a sized `String` and the clients' slot functions.

mod stats;

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use criterion::Criterion;
use keyschema::Key;
use redis::cluster_routing::Slot;

mod shop {
    keyschema::include_schema!("../schemas/shop.toml");
}

/// Enough different inputs that the branch predictor cannot learn them.
const INPUTS: usize = 4096;

/// Does some work a number of times, and gives the time that took.
type Timer<'a> = &'a dyn Fn(u64) -> Duration;

fn time<I, O>(turns: u64, inputs: &[I; INPUTS], work: impl Fn(&I) -> O) -> Duration {
    let start = Instant::now();
    for turn in 0..turns as usize {
        black_box(&work(black_box(&inputs[turn % INPUTS])));
    }
    start.elapsed()
}

/// A row of the table, from the medians of criterion's samples. Each sample times all the ways,
/// so that a machine whose speed drifts treats them alike.
fn row(criterion: &mut Criterion, name: &str, ways: [Timer<'_>; 3]) -> String {
    let mut samples = [const { Vec::new() }; 3];
    criterion.bench_function(name, |bencher| {
        bencher.iter_custom(|turns| {
            let times = ways.map(|way| way(turns));
            for (samples, time) in samples.iter_mut().zip(times) {
                samples.push(time.as_secs_f64() * 1e9 / turns as f64);
            }
            times[0]
        });
    });
    let [ours, redis, fred] = samples.map(stats::median);
    let theirs = redis.min(fred);
    format!("| {name} | {ours:.1} ns | {theirs:.1} ns | {:.1}× |", theirs / ours)
}

/// `$by_hand` is tried with each client's function as `$slot`.
macro_rules! compare {
    ($criterion:ident, $name:literal, $inputs:expr, |$input:ident| $ours:expr, |$slot:ident| $by_hand:expr) => {{
        let ours = |turns| time(turns, $inputs, |$input| $ours);
        let $slot = |key: &str| Slot::for_key(key);
        let redis = |turns| time(turns, $inputs, |$input| $by_hand);
        let $slot = |key: &str| fred::util::redis_keyslot(key.as_bytes());
        let fred = |turns| time(turns, $inputs, |$input| $by_hand);
        row(&mut $criterion, $name, [&ours, &redis, &fred])
    }};
}

/// The fastest way by hand: one allocation, and no formatting machinery.
#[inline(always)]
fn sized(parts: [&str; 3]) -> String {
    let mut key = String::with_capacity(parts.iter().map(|part| part.len()).sum());
    key.extend(parts);
    key
}

fn main() {
    let mut criterion = Criterion::default().warm_up_time(Duration::from_millis(500)).configure_from_args();
    let mut rng = fastrand::Rng::with_seed(1);
    let ids = [(); INPUTS].map(|()| rng.u64(10_000_000..100_000_000));
    let id_keys = ids.map(|id| format!("order:{{{id}}}:status"));
    let skus = ids.map(|id| format!("{id:08x}-e29b-41d4-a716-{:012x}", rng.u64(..1 << 48)));
    let uuid_keys = skus.each_ref().map(|uuid| format!("session:{{{uuid}}}:data"));

    let rows = [
        compare!(
            criterion,
            "key with an 8-digit id, and its slot",
            &ids,
            |id| {
                let key = shop::OrderStatus::key(*id);
                black_box(&key).slot()
            },
            |slot| {
                let key = format!("order:{{{id}}}:status");
                slot(black_box(&key))
            }
        ),
        compare!(
            criterion,
            "a group's 3 keys, and their slot",
            &ids,
            |id| {
                let order = shop::Order::new(*id);
                (order.order_items(), order.order_status(), order.order_audit(), order.slot())
            },
            |slot| {
                let items = format!("order:{{{id}}}:items");
                (slot(&items), items, format!("order:{{{id}}}:status"), format!("order:{{{id}}}:audit"))
            }
        ),
        compare!(
            criterion,
            "key with a checked 36-byte `str`, and its slot",
            &skus,
            |sku| {
                let key = shop::ItemPrice::key(sku);
                black_box(&key).as_ref().map(Key::slot).ok()
            },
            |slot| {
                let key = format!("item:{{{sku}}}:price");
                slot(black_box(&key))
            }
        ),
        compare!(
            criterion,
            "key with an 8-digit id, and its slot, beside `itoa`",
            &ids,
            |id| {
                let key = shop::OrderStatus::key(*id);
                black_box(&key).slot()
            },
            |slot| {
                let key = sized(["order:{", itoa::Buffer::new().format(*id), "}:status"]);
                slot(black_box(&key))
            }
        ),
        compare!(
            criterion,
            "key with a checked 36-byte `str`, and its slot, beside a sized `String`",
            &skus,
            |sku| {
                let key = shop::ItemPrice::key(sku);
                black_box(&key).as_ref().map(Key::slot).ok()
            },
            |slot| {
                let key = sized(["item:{", sku, "}:price"]);
                slot(black_box(&key))
            }
        ),
        compare!(criterion, "slot, 8-digit tag", &id_keys, |key| keyschema::slot(key), |slot| slot(key)),
        compare!(criterion, "slot, UUID tag", &uuid_keys, |key| keyschema::slot(key), |slot| slot(key)),
    ];
    println!("| work | keyschema | by hand | ratio |\n|---|---|---|---|\n{}", rows.join("\n"));
}
