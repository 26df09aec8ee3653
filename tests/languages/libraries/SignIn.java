import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.serializer.RedisSerializer;
import org.springframework.session.Session;
import org.springframework.session.SessionRepository;
import org.springframework.session.data.redis.RedisIndexedSessionRepository;
import org.springframework.session.data.redis.RedisSessionRepository;

/** SignIn PORT plain|advised changes the ids of sessions, as signing in does, with both of Spring's repositories. */
final class SignIn {
    private SignIn() {}

    public static void main(String[] args) {
        var connections = new LettuceConnectionFactory("127.0.0.1", Integer.parseInt(args[0]));
        connections.start();
        var redis = new RedisTemplate<String, Object>();
        redis.setConnectionFactory(connections);
        redis.setKeySerializer(RedisSerializer.string());
        redis.setHashKeySerializer(RedisSerializer.string());
        redis.afterPropertiesSet();

        // What the property spring.session.redis.namespace sets.
        String namespace = args[1].equals("advised") ? "{spring:session}" : "spring:session";
        var plain = new RedisSessionRepository(redis);
        plain.setRedisKeyNamespace(namespace);
        var indexed = new RedisIndexedSessionRepository(redis);
        indexed.setRedisKeyNamespace(namespace);
        try {
            signIn(plain);
            signIn(indexed);
        } finally {
            connections.destroy();
        }
    }

    private static <S extends Session> void signIn(SessionRepository<S> repository) {
        S visitor = repository.createSession();
        visitor.setAttribute("cart", 3);
        repository.save(visitor);
        S user = repository.findById(visitor.getId());
        String id = user.changeSessionId();
        repository.save(user);
        if (!repository.findById(id).getAttribute("cart").equals(3)) {
            throw new IllegalStateException("the cart is lost");
        }
    }
}
