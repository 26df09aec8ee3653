//! Real clients on a real cluster read what Rust wrote, and Rust reads what they wrote.

use redis::Commands;
use test_servers::Cluster;

use super::{languages, shell};

mod keys {
    keyschema::include_schema!("../schemas/shop.toml");
}

#[test]
#[ignore = "needs Java, Go, Node and Python: run scripts/test --all"]
fn each_runs_an_mget_a_transaction_a_script_and_a_function() -> redis::RedisResult<()> {
    let cluster = Cluster::start(&["--slowlog-log-slower-than", "0"]);
    let (con, item) = (&mut cluster.client().get_connection()?, keys::ItemCard::new("tea").unwrap());
    let sale = keys::FlashSale::new("tea").unwrap();
    let stock = keys::Redpacket::new(888).redpacket_stock();
    for (key, value) in [
        (item.item_base().erase(), "Green"),
        (item.item_price().erase(), "250"),
        (stock.clone().erase(), "100"),
        (keys::Profile::key(2).erase(), "Ann"),
    ] {
        con.set_ex::<_, _, ()>(key.as_ref(), value, 600)?;
    }
    let spring = "cd \"$ROOT/examples/spring\"; mvn --quiet --batch-mode spring-boot:run -Dstyle.color=never \
                  -Dspring-boot.run.arguments='--spring.data.redis.cluster.nodes=127.0.0.1:PORT --shop.user=USER'";
    for (user, (command, rest)) in (1..).zip([
        ("java -cp 'target/classes:target/jars/*' WithJedis PORT USER", " 3"),
        ("target/go/clients PORT USER", " 3"),
        ("node target/js/clients/with_ioredis.js PORT USER", " 3"),
        ("python clients/with_redis_py.py PORT USER", " 3"),
        (spring, " [null, Ann, null]"),
    ]) {
        cluster.nodes.iter().try_for_each(|node| node.run::<()>("SCRIPT FLUSH"))?;
        cluster.nodes.iter().try_for_each(|node| node.run::<()>("FUNCTION FLUSH"))?;
        con.del::<_, ()>(sale.sale_stock().as_ref())?;
        con.hset::<_, _, _, ()>(sale.sale_orders().as_ref(), user, 3)?;
        let printed = shell(
            &languages(""),
            &command.replace("PORT", &cluster.nodes[0].port.to_string()).replace("USER", &user.to_string()),
        );
        assert!(printed.contains(&format!("Green 250 1{rest}\n")), "{command}: {printed}");
        if command != spring {
            let log: Vec<(u64, u64, u64, Vec<String>, String, String)> =
                cluster.owner(sale.slot()).run("SLOWLOG GET -1")?;
            let call = log.iter().map(|entry| &entry.3).find(|words| words[0].eq_ignore_ascii_case("FCALL"));
            let arguments = [user.to_string(), "601".into(), sale.sale_stock().to_string()];
            assert_eq!(call.unwrap()[5..], arguments, "{command}");
        }
        let order = keys::Order::new(user);
        let written: (String, u64, u64) = (
            con.get(order.order_status().as_ref())?,
            con.llen(order.order_audit().as_ref())?,
            con.get(stock.as_ref())?,
        );
        assert_eq!(written, ("shipped".into(), 1, 100 - 5 * user));
    }
    Ok(())
}
