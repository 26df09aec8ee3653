import io.lettuce.core.cluster.RedisClusterClient;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.stream.Stream;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.RedisCallback;
import org.springframework.data.redis.core.ScanOptions;
import org.springframework.data.redis.core.StringRedisTemplate;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.params.ScanParams;

/** Crossing jedis|lettuce|spring PORT CALL… makes calls on a cluster, as README.md describes. */
final class Crossing {
    private Crossing() {}

    private interface Client {
        Object call(String name, String a, String b) throws Exception;
    }

    public static void main(String[] args) {
        int port = Integer.parseInt(args[1]);
        Client client = switch (args[0]) {
            case "jedis" -> jedis(port);
            case "lettuce" -> lettuce(port);
            default -> spring(port);
        };
        for (String call : Arrays.copyOfRange(args, 2, args.length)) {
            String[] words = call.split(" ");
            System.out.println(outcome(() -> client.call(words[0], words[1], words[2])));
        }
        System.exit(0);
    }

    private static String outcome(Callable<Object> call) {
        try {
            return "gave " + spell(call.call());
        } catch (NoSuchMethodException error) {
            throw new IllegalArgumentException(error);
        } catch (Exception error) {
            return "threw";
        }
    }

    private static String spell(Object reply) {
        if (reply instanceof Collection<?> items) {
            return items.stream().map(Crossing::spell).toList().toString();
        }
        return reply instanceof byte[] bytes ? new String(bytes, StandardCharsets.UTF_8) : String.valueOf(reply);
    }

    private static Client jedis(int port) {
        var cluster = new JedisCluster(new HostAndPort("127.0.0.1", port));
        return (name, a, b) -> switch (name) {
            case "MSET" -> cluster.mset(a, "x", b, "x");
            case "MSETNX" -> cluster.msetnx(a, "x", b, "x");
            case "KEYS" -> cluster.keys(a);
            case "SCAN" -> cluster.scan("0", new ScanParams().match(a).count(1000)).getResult();
            case "MULTI", "WATCH" -> cluster.multi();
            default -> byName(cluster, JedisCluster.class, name, text -> text, a, b);
        };
    }

    private static Client lettuce(int port) {
        var cluster = RedisClusterClient.create("redis://127.0.0.1:" + port).connect().sync();
        var api = io.lettuce.core.cluster.api.sync.RedisAdvancedClusterCommands.class;
        return (name, a, b) -> switch (name) {
            case "MSET" -> cluster.mset(Map.of(a, "x", b, "x"));
            case "MSETNX" -> cluster.msetnx(Map.of(a, "x", b, "x"));
            case "KEYS" -> cluster.keys(a);
            case "SCAN" -> io.lettuce.core.ScanIterator.scan(cluster, io.lettuce.core.ScanArgs.Builder.matches(a)).stream().toList();
            case "MULTI", "WATCH" -> ((io.lettuce.core.api.sync.RedisTransactionalCommands<?, ?>) cluster).multi();
            default -> byName(cluster, api, name, text -> text, a, b);
        };
    }

    private static Client spring(int port) {
        var connections = new LettuceConnectionFactory(new RedisClusterConfiguration(List.of("127.0.0.1:" + port)));
        connections.start();
        var redis = new StringRedisTemplate(connections);
        var api = org.springframework.data.redis.connection.RedisCommands.class;
        return (name, a, b) -> switch (name) {
            case "MSET" -> {
                redis.opsForValue().multiSet(Map.of(a, "x", b, "x"));
                yield "OK";
            }
            case "MSETNX" -> redis.opsForValue().multiSetIfAbsent(Map.of(a, "x", b, "x"));
            case "KEYS" -> redis.keys(a);
            case "SCAN" -> redis.scan(ScanOptions.scanOptions().match(a).build()).stream().toList();
            case "TOUCH" -> redis.execute((RedisCallback<Long>) connection -> connection.keyCommands().touch(bytes(a), bytes(b)));
            case "MULTI", "WATCH" -> {
                redis.multi();
                yield "OK";
            }
            default -> byName(connections.getClusterConnection(), api, name, Crossing::bytes, a, b);
        };
    }

    private static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    /** Calls the method of a command with two keys, and for SMOVE with a member. */
    private static Object byName(Object client, Class<?> api, String name, Function<String, Object> encode, String a, String b)
            throws ReflectiveOperationException {
        List<Object> words = Stream.of(a, b, "both").limit(name.equals("SMOVE") ? 3 : 2).map(encode).toList();
        Class<?> type = words.get(0).getClass();
        for (Method method : api.getMethods()) {
            List<Object> arguments = method.getName().equalsIgnoreCase(name) ? arguments(method, type, words) : null;
            if (arguments != null) {
                return method.invoke(client, arguments.toArray());
            }
        }
        throw new NoSuchMethodException(name);
    }

    /** Null unless the method takes these words, of which the last may go into an array. */
    private static List<Object> arguments(Method method, Class<?> type, List<Object> words) {
        var arguments = new ArrayList<Object>();
        for (Class<?> parameter : method.getParameterTypes()) {
            List<Object> rest = words.subList(Math.min(arguments.size(), words.size()), words.size());
            if (!rest.isEmpty() && parameter.isAssignableFrom(type)) {
                arguments.add(rest.get(0));
            } else if (!rest.isEmpty() && parameter.isAssignableFrom(type.arrayType()) && arguments.size() == method.getParameterCount() - 1) {
                arguments.add(rest.toArray((Object[]) java.lang.reflect.Array.newInstance(type, 0)));
                return arguments;
            } else {
                return null;
            }
        }
        return arguments.size() == words.size() ? arguments : null;
    }
}
