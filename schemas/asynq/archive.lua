#!lua
local source, archived = KEYS[1], KEYS[2]
local base, id, now = unpack(ARGV)

-- The task is not in KEYS, so a reshard can make this read fail. Nothing is written before it.
local task = base .. "t:" .. id
if redis.call("EXISTS", task) == 0 or redis.call("ZREM", source, id) == 0 then
  return 0
end
redis.call("ZADD", archived, now, id)
redis.call("HSET", task, "state", "archived")
return 1
