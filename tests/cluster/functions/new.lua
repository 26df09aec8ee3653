#!lua name=totals
local function add(keys)
  return redis.call("INCRBY", keys[1], 100)
end

redis.register_function({ function_name = "add", callback = add })
