#!lua
local pending, groups = KEYS[1], KEYS[2]
local now, task_prefix, group_prefix = unpack(ARGV)

-- During a reshard, a key that is not in KEYS may be on the other node. Reading it then fails on the old node
-- and finds nothing on the new one. So each task's keys are read first, and then the task is moved whole.
local function release(source, id)
  local task = task_prefix .. id
  if redis.call("EXISTS", task) == 0 then
    return 0
  end
  local group = redis.call("HGET", task, "group")
  if group then
    local members = group_prefix .. group
    if redis.call("EXISTS", members) < redis.call("SISMEMBER", groups, group) then
      return 0
    end
    redis.call("SADD", groups, group)
    redis.call("ZADD", members, now, id)
  else
    redis.call("LPUSH", pending, id)
  end
  redis.call("HSET", task, "state", group and "aggregating" or "pending")
  return redis.call("ZREM", source, id)
end

local moved = 0
for i = 3, #KEYS do
  -- A bounded batch keeps the node responsive.
  for _, id in ipairs(redis.call("ZRANGE", KEYS[i], "-inf", now, "BYSCORE", "LIMIT", 0, 100)) do
    moved = moved + release(KEYS[i], id)
  end
end
return moved
