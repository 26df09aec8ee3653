#!lua
local task, active, lease, retry = unpack(KEYS, 1, 4)
local id, at, stats_seconds = unpack(ARGV)

local function tally(daily, total)
  redis.call("INCR", daily)
  redis.call("EXPIRE", daily, stats_seconds, "NX")
  return redis.call("INCR", total)
end

if redis.call("ZREM", lease, id) == 0 then
  return redis.error_reply("NOTACTIVE the task is not leased")
end
redis.call("LREM", active, 0, id)
redis.call("ZADD", retry, at, id)
redis.call("HSET", task, "state", "retry")

tally(KEYS[5], KEYS[7])
return tally(KEYS[6], KEYS[8])
