import example.Keys;
import java.time.Duration;
import java.util.List;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.exceptions.JedisNoScriptException;

/** WithJedis PORT USER reads an item's card, ships an order, grabs a red packet and gets a refund. */
final class WithJedis {
    private WithJedis() {}

    public static void main(String[] args) {
        long user = Long.parseLong(args[1]);
        try (var redis = new JedisCluster(new HostAndPort("127.0.0.1", Integer.parseInt(args[0])))) {
            var item = Keys.ItemCard.of("tea");
            List<String> card = redis.mget(item.keys().itemBase().itemPrice().toList().toArray(String[]::new));

            var order = Keys.Order.of(user);
            try (var node = new Jedis(redis.getConnectionFromSlot(order.slot())); var transaction = node.multi()) {
                transaction.set(order.orderStatus(), "shipped");
                transaction.rpush(order.orderAudit(), "shipped");
                transaction.exec();
            }

            var call = Keys.Redpacket.of(888).grab(user, 5);
            Object won;
            try {
                won = redis.evalsha(call.digest(), call.keys(), call.args());
            } catch (JedisNoScriptException unknown) {
                won = redis.eval(call.source(), call.keys(), call.args());
            }
            var refund = Keys.FlashSale.of("tea").refund(user, Duration.ofMillis(600_001));
            Object units = refund.invoke(redis::fcall, redis::functionLoadReplace);
            System.out.println(String.join(" ", card) + " " + won + " " + units);
        }
    }
}
