#!lua name=boxes
redis.register_function("keep", function(keys, args)
  redis.call("SET", keys[1], args[2])
  return redis.call("SET", args[1] .. "2", args[2])
end)
