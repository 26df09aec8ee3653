#!lua flags=allow-oom
local rcall = redis.call
local pending, paused, active, lease = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local lease_until, task_prefix = ARGV[1], ARGV[2]

local id = rcall("EXISTS", paused) == 0 and rcall("LINDEX", pending, -1)
if not id then
  return nil
end
-- The task is not in KEYS, so a reshard can make this read fail. Nothing is written before it.
local task = task_prefix .. id
local message = rcall("HGET", task, "msg")

rcall("LMOVE", pending, active, "RIGHT", "LEFT")
rcall("ZADD", lease, lease_until, id)
rcall("HSET", task, "state", "active")
rcall("HDEL", task, "pending_since")
return { id, message }
