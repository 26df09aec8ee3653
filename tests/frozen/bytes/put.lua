redis.call("SET", KEYS[1], ARGV[2])
return redis.call("SET", ARGV[1] .. "1", ARGV[2])
