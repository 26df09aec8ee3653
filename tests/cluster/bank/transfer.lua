redis.call('DECRBY', KEYS[1], ARGV[2])
redis.call('INCRBY', KEYS[2], ARGV[2])
redis.call('HINCRBY', KEYS[3], ARGV[1], 1)
return { redis.call('HLEN', KEYS[3]), string.rep('x', tonumber(ARGV[3])) }
