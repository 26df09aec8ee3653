local function bump(key)
  return redis.call("INCR", key)
end
bump(KEYS[1])
bump("sold:total")
redis.call("DEL", redis.call("HGET", KEYS[2], "last"))
return redis.call("GET", KEYS[3])
