package example;

import io.lettuce.core.cluster.RedisClusterClient;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.CommandLineRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;

/**
 * The shop's keys in a Spring service. Keys.java is generated from schemas/shop.toml.
 *
 * <p>mvn spring-boot:run -Dspring-boot.run.arguments=--spring.data.redis.cluster.nodes=HOST:PORT
 */
@SpringBootApplication
public class Shop implements CommandLineRunner {
    // A plain RedisTemplate would Java-serialize its keys, and so write other keys than the schema's.
    private final StringRedisTemplate redis;
    private final LettuceConnectionFactory connections;
    private final long user;

    Shop(StringRedisTemplate redis, LettuceConnectionFactory connections, @Value("${shop.user:1001}") long user) {
        this.redis = redis;
        this.connections = connections;
        this.user = user;
    }

    public static void main(String[] args) {
        SpringApplication.run(Shop.class, args).close();
    }

    @Override
    public void run(String... args) {
        ship(user);
        System.out.println(String.join(" ", itemCard("tea")) + " " + grab(888, user) + " " + profiles(1L, 2L, 3L));
    }

    /** One MGET: the list can hold only keys of this item. */
    List<String> itemCard(String sku) {
        return redis.opsForValue().multiGet(Keys.ItemCard.of(sku).keys().itemBase().itemPrice().toList());
    }

    /** One script, whose keys keyschema has proven to share a slot. */
    long grab(long packet, long winner) {
        var call = Keys.Redpacket.of(packet).grab(winner, 5);
        return redis.execute(RedisScript.of(call.source(), Long.class), call.keys(), call.args().toArray());
    }

    /** Profiles stay apart. Spring reads them slot by slot, which is not atomic. */
    List<String> profiles(Long... ids) {
        return redis.opsForValue().multiGet(Stream.of(ids).map(Keys.Profile::key).toList());
    }

    /** Spring's cluster connection has no MULTI, so this takes one of its own to the slot's node. */
    void ship(long orderId) {
        var order = Keys.Order.of(orderId);
        try (var cluster = ((RedisClusterClient) connections.getRequiredNativeClient()).connect()) {
            var node = cluster.getConnection(cluster.getPartitions().getMasterBySlot(order.slot()).getNodeId()).sync();
            node.multi();
            node.setex(order.orderStatus(), Keys.OrderStatus.TTL.toSeconds(), "shipped");
            node.rpush(order.orderAudit(), "shipped");
            node.exec();
        }
    }
}
