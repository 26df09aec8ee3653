#!lua
local stock, orders = KEYS[1], KEYS[2]
local user, quantity = ARGV[1], tonumber(ARGV[2])

if redis.call("HEXISTS", orders, user) == 1 then
  return -2
end
if quantity == 0 or (tonumber(redis.call("GET", stock)) or 0) < quantity then
  return -1
end
redis.call("HSET", orders, user, ARGV[2])

-- The orders must not be forgotten while the sale lasts.
local ttl = redis.call("PTTL", stock)
if ttl > 0 then
  redis.call("PEXPIRE", orders, ttl)
end
return redis.call("DECRBY", stock, ARGV[2])
