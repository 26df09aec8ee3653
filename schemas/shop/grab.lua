#!lua
local stock, winners = KEYS[1], KEYS[2]
local user, amount = ARGV[1], tonumber(ARGV[2])

local left = tonumber(redis.call("GET", stock)) or 0
if amount == 0 or left < amount or redis.call("SADD", winners, user) == 0 then
  return 0
end
redis.call("DECRBY", stock, ARGV[2])

-- The winners must not be forgotten while there is something to win.
local ttl = redis.call("PTTL", stock)
if ttl > 0 then
  redis.call("PEXPIRE", winners, ttl)
end
return 1
