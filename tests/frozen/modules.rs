//! Frozen: module types, `one_of` and `pattern`. Add to it; never edit it.

use keyschema::{Key, redis::command};

mod keys {
    keyschema::include_schema!("tests/frozen/modules.toml");
}

fn words(command: &redis::Cmd) -> String {
    let packed = String::from_utf8(command.get_packed_command()).unwrap();
    packed.lines().skip(2).step_by(2).collect::<Vec<_>>().join(" ")
}

#[test]
fn module_commands() {
    fn bounds(
        _: Key<impl keyschema::JsonFamily>,
        _: Key<impl keyschema::BloomFamily>,
        _: Key<impl keyschema::CuckooFamily>,
        _: Key<impl keyschema::CmsFamily>,
    ) {
    }
    fn more_bounds(
        _: Key<impl keyschema::TopKFamily>,
        _: Key<impl keyschema::TDigestFamily>,
        _: Key<impl keyschema::TimeSeriesFamily>,
        _: Key<impl keyschema::VectorSetFamily>,
    ) {
    }
    let all = keys::All::new(7);
    bounds(all.json(), all.bloom(), all.cuckoo(), all.cms());
    more_bounds(all.topk(), all.tdigest(), all.timeseries(), all.vectorset());
    assert_eq!(words(&command!(JSON.SET(all.json(), "$", 1))), "JSON.SET app:{7}:json $ 1");
    assert_eq!(
        words(&command!(CMS.MERGE(all.cms(), all.cms(), "WEIGHTS", 2))),
        "CMS.MERGE app:{7}:cms 1 app:{7}:cms WEIGHTS 2"
    );
    assert_eq!(words(&command!(TS.MADD(all.timeseries(), 1, 2))), "TS.MADD app:{7}:timeseries 1 2");
}

#[test]
fn a_chosen_family_and_supplied_patterns() {
    let call = keys::All::new(7).forget(keys::ForgetFilter::Cuckoo);
    assert_eq!(Vec::from_iter(call.keys()), [&b"app:{7}:cuckoo"[..], b"app:{7}:"]);
    assert_eq!(Vec::from_iter(call.args()), [b"app:{7}:"]);
}
