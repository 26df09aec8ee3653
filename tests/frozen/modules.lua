return redis.call("DEL", KEYS[1], KEYS[2] .. "cms", ARGV[1] .. "topk")
