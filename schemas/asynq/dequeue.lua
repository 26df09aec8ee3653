#!lua
local rcall = redis.call
local pending, paused, active, lease = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local lease_until, task_prefix = ARGV[1], ARGV[2]

local id = rcall("EXISTS", paused) == 0 and rcall("LMOVE", pending, active, "RIGHT", "LEFT")
if not id then
  return nil
end
local task = task_prefix .. id
rcall("ZADD", lease, lease_until, id)
rcall("HSET", task, "state", "active")
rcall("HDEL", task, "pending_since")
return { id, rcall("HGET", task, "msg") }
