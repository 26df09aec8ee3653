import java.net.URI;
import java.util.List;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.RedisOperations;
import org.springframework.data.redis.core.SessionCallback;
import org.springframework.data.redis.core.StringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;

/** Wallets [multi|script BALANCE LEDGER] pays into wallets, whose keys have these patterns, and reads all balances. */
final class Wallets {
    private static final RedisScript<Long> PAY =
            RedisScript.of("redis.call('INCRBY', KEYS[1], 5) return redis.call('LPUSH', KEYS[2], '+5')", Long.class);

    private final StringRedisTemplate redis;
    private String balancePattern = "wallet:%d:balance";
    private String ledgerPattern = "wallet:%d:ledger";

    private Wallets(StringRedisTemplate redis) {
        this.redis = redis;
    }

    public static void main(String[] args) {
        String url = System.getenv("SERVER_URL");
        var connections = url != null
                ? new LettuceConnectionFactory("127.0.0.1", URI.create(url).getPort())
                : new LettuceConnectionFactory(new RedisClusterConfiguration(List.of(System.getenv("KEYSCHEMA_CLUSTER_NODES").split(","))));
        connections.start();
        var wallets = new Wallets(new StringRedisTemplate(connections));
        if (args.length > 0) {
            wallets.balancePattern = args[1];
            wallets.ledgerPattern = args[2];
        }
        try {
            List<Long> users = List.of(1001L, 2002L, 3003L, 4004L);
            users.forEach(args.length > 0 && args[0].equals("script") ? wallets::payByScript : wallets::pay);
            if (!wallets.balances(users).equals(List.of("5", "5", "5", "5"))) {
                throw new IllegalStateException("a balance is wrong");
            }
        } finally {
            connections.destroy();
        }
    }

    private List<String> balances(List<Long> users) {
        return redis.opsForValue().multiGet(users.stream().map(balancePattern::formatted).toList());
    }

    private void pay(long user) {
        redis.execute(new SessionCallback<List<Object>>() {
            @Override
            public <K, V> List<Object> execute(RedisOperations<K, V> session) {
                session.multi();
                redis.opsForValue().increment(balancePattern.formatted(user), 5);
                redis.opsForList().leftPush(ledgerPattern.formatted(user), "+5");
                return session.exec();
            }
        });
    }

    private void payByScript(long user) {
        redis.execute(PAY, List.of(balancePattern.formatted(user), ledgerPattern.formatted(user)));
    }
}
