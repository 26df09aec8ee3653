import java.util.List;
import org.springframework.data.annotation.Id;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.RedisHash;
import org.springframework.data.redis.core.RedisKeyValueAdapter;
import org.springframework.data.redis.core.RedisKeyValueTemplate;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.core.index.Indexed;
import org.springframework.data.redis.core.mapping.RedisMappingContext;
import org.springframework.data.redis.repository.support.RedisRepositoryFactory;
import org.springframework.data.repository.CrudRepository;

/** People PORT KEYSPACE save|rename saves a person in a repository, or finds her by an index and changes her name. */
final class People {
    private People() {}

    @RedisHash
    public static final class Person {
        @Id private Long id;
        @Indexed private String name;
    }

    public interface Repository extends CrudRepository<Person, Long> {
        List<Person> findByName(String name);
    }

    public static void main(String[] args) {
        var connections = new LettuceConnectionFactory("127.0.0.1", Integer.parseInt(args[0]));
        connections.start();
        var redis = new RedisTemplate<byte[], byte[]>();
        redis.setConnectionFactory(connections);
        redis.afterPropertiesSet();
        var mapping = new RedisMappingContext();
        mapping.setKeySpaceResolver(type -> args[1]);
        var template = new RedisKeyValueTemplate(new RedisKeyValueAdapter(redis, mapping), mapping);
        try {
            var people = new RedisRepositoryFactory(template).getRepository(Repository.class);
            if (args[2].equals("save")) {
                var ann = new Person();
                ann.id = 1L;
                ann.name = "ann";
                people.save(ann);
            } else {
                rename(people);
            }
        } finally {
            connections.destroy();
        }
    }

    private static void rename(Repository people) {
        Person person = people.findByName("ann").get(0);
        person.name = "anna";
        people.save(person);
        if (!people.findByName("ann").isEmpty() || people.findByName("anna").size() != 1 || people.count() != 1) {
            throw new IllegalStateException("an index is stale");
        }
    }
}
