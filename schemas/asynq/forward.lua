#!lua
local pending, groups = KEYS[1], KEYS[2]
local now, task_prefix, group_prefix = unpack(ARGV)

local function release(id)
  local task = task_prefix .. id
  local group = redis.call("HGET", task, "group")
  if group then
    redis.call("SADD", groups, group)
    redis.call("ZADD", group_prefix .. group, now, id)
  else
    redis.call("LPUSH", pending, id)
  end
  redis.call("HSET", task, "state", group and "aggregating" or "pending")
end

local moved = 0
for i = 3, #KEYS do
  -- A bounded batch keeps the node responsive.
  local due = redis.call("ZRANGE", KEYS[i], "-inf", now, "BYSCORE", "LIMIT", 0, 100)
  for _, id in ipairs(due) do
    release(id)
  end
  if #due > 0 then
    moved = moved + redis.call("ZREM", KEYS[i], unpack(due))
  end
end
return moved
