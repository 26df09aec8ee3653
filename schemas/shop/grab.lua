#!lua
local stock, winners = KEYS[1], KEYS[2]
local user, amount = ARGV[1], tonumber(ARGV[2])

-- A client may repeat a call whose reply it lost, and a winner must not then be told that they lost.
if redis.call("SISMEMBER", winners, user) == 1 then
  return 2
end
if amount == 0 or (tonumber(redis.call("GET", stock)) or 0) < amount then
  return 0
end
redis.call("SADD", winners, user)
redis.call("DECRBY", stock, ARGV[2])

-- The winners must not be forgotten while there is something to win.
local ttl = redis.call("PTTL", stock)
if ttl > 0 then
  redis.call("PEXPIRE", winners, ttl)
end
return 1
