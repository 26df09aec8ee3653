//! All keys of one owner. The oracle is the list of keys that a test has written, and KEYS on each node.

use std::{collections::BTreeSet, time::Duration};

use keyschema::{
    Placement,
    redis::{Connector, RawKey, connect, connect_async, set_many},
};
use test_servers::{Cluster, Server};

use crate::Result;

mod keys {
    keyschema::include_schema!("tests/cluster/owners/tenants.toml");
}
use keys::{HandleKeys, Invoice, Member, Prefix, Storefront, TenantKeys};

mod overlapping {
    keyschema::include_schema!("tests/cluster/owners/overlapping.toml");
}

type Keys = BTreeSet<String>;

/// Its keys in both forms, as while it turns hot.
fn keys_of(prefix: &Prefix, tenant: u64, invoices: u64) -> Keys {
    let mut keys = Keys::from_iter((0..invoices).map(|id| Invoice::key(prefix, id, tenant).to_string()));
    keys.insert(Member::key(prefix, tenant, "a*:b").to_string());
    for is_hot in [false, true] {
        keys.extend(match Storefront::place(prefix, tenant, is_hot) {
            Placement::Together(shop) => [shop.info().to_string(), shop.item(1).to_string()],
            Placement::Spread(shop) => [shop.info().to_string(), shop.item(1).to_string()],
        });
    }
    keys
}

fn write(url: String, keys: &Keys) -> Result {
    Ok(set_many(&mut connect(url)?, keys.iter().map(|key| (RawKey(key), 1)))?)
}

fn stored(nodes: &[Server]) -> Keys {
    nodes.iter().flat_map(|node| node.run::<Keys>("KEYS *").unwrap()).collect()
}

#[tokio::test]
#[ignore = "needs a Redis server: run scripts/test"]
async fn tenant_1_takes_none_of_tenant_12s_keys() -> Result {
    let (cluster, standalone) = (Cluster::start(&[]), [Server::standalone(&[])]);
    let (live, staging) = (Prefix::new("live")?, Prefix::new("staging")?);
    for (nodes, is_async) in [(&cluster.nodes[..], false), (&cluster.nodes, true), (&standalone, false)] {
        let (own, owned) = (keys_of(&live, 1, 7000), TenantKeys::of(&live, 1));
        let mut others = &(&keys_of(&live, 12, 20) | &keys_of(&live, 21, 20)) | &keys_of(&staging, 1, 20);
        others.extend(
            ["live:report:1", "live:news:1", "live:tenant:{01}:info", "live:member:1:a:b"].map(String::from),
        );
        write(nodes[0].url(), &(&own | &others))?;

        let (con, mut shared) = (&mut connect(nodes[0].url())?, connect_async(nodes[0].url()).await?);
        let found = if is_async { owned.scan_async(&mut shared).await? } else { owned.scan(con)? };
        assert!(found.iter().map(ToString::to_string).eq(own.iter().cloned()));
        assert_eq!(found[0].family(), "Invoice");
        let members = HandleKeys::of(&live, "a*:b").scan(con)?;
        assert_eq!(members, [12, 1, 21].map(|tenant| Member::key(&live, tenant, "a*:b").erase()));

        let deleted = match is_async {
            true => tokio::spawn(async move { owned.delete_async(&mut shared).await }).await??,
            false => owned.delete(con)?,
        };
        assert_eq!((deleted, stored(nodes)), (own.len() as u64, others));
    }
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_scan_that_could_be_short_is_an_error() -> Result {
    let (mut cluster, live) =
        (Cluster::start(&["--cluster-require-full-coverage", "no"]), Prefix::new("live")?);
    let (own, owned) = (keys_of(&live, 1, 50), TenantKeys::of(&live, 1));
    write(cluster.url(), &own)?;
    let hasty =
        &mut Connector::new(cluster.nodes[0].client()).retry_for(Duration::from_millis(200)).connect()?;
    let key = Invoice::key(&live, 0, 1);
    let to = cluster.half_migrate(key.slot(), &[key.as_bytes()]);
    assert!(owned.scan(hasty).unwrap_err().to_string().contains("slots are moving"));

    let patient = &mut connect(cluster.url())?;
    let found = std::thread::scope(|scope| {
        let scan = scope.spawn(|| owned.scan(patient));
        cluster.finish_migration(key.slot(), to);
        scan.join().unwrap()
    });
    assert_eq!(found?.len(), own.len());

    cluster.nodes[2].stop();
    assert!(owned.scan(hasty).is_err() && owned.delete(hasty).is_err());
    Ok(())
}

#[test]
#[ignore = "needs a Redis server: run scripts/test"]
fn a_key_that_could_be_anothers_stays() -> Result {
    let server = [Server::standalone(&[])];
    write(server[0].url(), &["lock:a", "lock:a:1", "lock:a:b"].map(String::from).into())?;
    let error = overlapping::NameKeys::of("a")?.delete(&mut connect(server[0].url())?).unwrap_err();
    assert!(error.to_string().contains("this owner's `LockPart`, or a `Lock` that is not"), "{error}");
    assert_eq!(stored(&server), ["lock:a:b".to_owned()].into());
    Ok(())
}
