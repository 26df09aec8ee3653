#!lua
local task, pending = unpack(KEYS)
local id, message, now = unpack(ARGV)

if redis.call("HSETNX", task, "msg", message) == 0 then
  return 0
end
redis.call("HSET", task, "state", "pending", "pending_since", now)
redis.call("LPUSH", pending, id)
return 1
