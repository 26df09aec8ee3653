-- Renames elements of KEYS[1] that are still as they were read. From ARGV[2] on come triples: the element's field or
-- index, its new text, and its old one. ARGV[1] is 1 if fields can expire.
local key = KEYS[1]
local kind = redis.call('TYPE', key).ok
for at = 2, #ARGV, 3 do
  local place, new, old = ARGV[at], ARGV[at + 1], ARGV[at + 2]
  if kind == 'string' and redis.call('GET', key) == old then
    redis.call('SET', key, new, 'KEEPTTL')
  elseif kind == 'list' and redis.call('LINDEX', key, place) == old then
    redis.call('LSET', key, place, new)
  elseif kind == 'set' and redis.call('SISMEMBER', key, old) == 1 then
    redis.call('SADD', key, new)
    redis.call('SREM', key, old)
  elseif kind == 'zset' then
    -- If the new name is there with another score, both stay.
    local score = redis.call('ZSCORE', key, old)
    if score and (redis.call('ZSCORE', key, new) or score) == score then
      redis.call('ZADD', key, score, new)
      redis.call('ZREM', key, old)
    end
  elseif kind == 'hash' and redis.call('HGET', key, place) == old then
    local expires_at = ARGV[1] == '1' and redis.call('HPEXPIRETIME', key, 'FIELDS', 1, place)[1] or -1
    redis.call('HSET', key, place, new)
    if expires_at > 0 then redis.call('HPEXPIREAT', key, string.format('%d', expires_at), 'FIELDS', 1, place) end
  end
end
return 1
