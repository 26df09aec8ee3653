#!lua name=totals
redis.register_function("add", function(keys)
  return redis.call("INCRBY", keys[1], 1)
end)
