#!lua flags=allow-oom
local id, stats_seconds = ARGV[1], ARGV[2]

if not redis.call("ZSCORE", KEYS[2], id) then
  return redis.error_reply("NOTACTIVE the task is not leased")
end
redis.call("LREM", KEYS[1], 0, id)
redis.call("ZREM", KEYS[2], id)
redis.call("UNLINK", KEYS[3])

redis.call("INCR", KEYS[4])
redis.call("EXPIRE", KEYS[4], stats_seconds, "NX")
return redis.call("INCR", KEYS[5])
