#!lua name=wallet
redis.register_function("hold", function(keys, args)
  return redis.call("PEXPIRE", keys[1], args[1]) == 1 and { redis.call("GET", keys[1]), "held" }
end)
