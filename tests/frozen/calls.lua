return redis.call("TOUCH", KEYS[1])
