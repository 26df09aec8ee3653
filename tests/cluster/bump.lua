local count, padding = redis.call("INCR", KEYS[1]), tonumber(ARGV[1])
return padding > 0 and string.rep("x", padding) or count
