-- Gives a function that answers for a key: a digest of its value, when it expires, when its first field does, a digest
-- of the fields that never do, its type, and whether it is so big that the digest covers only its length. DUMP would
-- not do, since it lists the elements of a hash or a set in an order that reads and failovers change.
local LENGTH = { string = 'STRLEN', hash = 'HLEN', list = 'LLEN', set = 'SCARD', zset = 'ZCARD' }
local MAX_ELEMENTS, MAX_BYTES = 100000, 2 ^ 25

local function time_after(millis)
  local now = redis.call('TIME')
  return math.min(now[1] * 1000 + math.floor(now[2] / 1000) + millis, 2 ^ 53)
end

local function sum_of(items, step)
  local sum = 0
  for at = 1, #items, step do
    local element = step == 1 and items[at] or cmsgpack.pack(items[at], items[at + 1])
    sum = (sum + tonumber(redis.sha1hex(element):sub(1, 8), 16)) % 2 ^ 52
  end
  return sum
end

-- When the first of a hash's fields expires, and a digest of those that never do.
local function field_expiry(key, items)
  local least, lasting = nil, {}
  for first = 1, #items, 2000 do
    local names = {}
    for at = first, math.min(first + 1999, #items), 2 do names[#names + 1] = items[at] end
    for index, left in ipairs(redis.call('HPTTL', key, 'FIELDS', #names, unpack(names))) do
      if left == -1 then
        lasting[#lasting + 1] = names[index]
        lasting[#lasting + 1] = items[first + 2 * index - 1]
      else
        least = math.min(least or math.huge, math.max(left, 0))
      end
    end
  end
  return least and time_after(least) or 0, sum_of(lasting, 2)
end

-- Entries never change, so the length and the last one stand for them all.
local function stream_state(key)
  local state = { redis.call('XLEN', key), redis.call('XREVRANGE', key, '+', '-', 'COUNT', 1) }
  for _, group in ipairs(redis.call('XINFO', 'GROUPS', key)) do
    local pending = redis.call('XPENDING', key, group[2])
    state[#state + 1] = { { unpack(group, 1, 8) }, pending }
    for _, entry in ipairs(redis.call('XPENDING', key, group[2], '-', '+', MAX_ELEMENTS)) do
      state[#state + 1] = entry[4]
    end
  end
  return state
end

local function contents(key, kind)
  if kind == 'string' then
    -- PFCOUNT keeps its last result in the header of a HyperLogLog.
    local text = redis.call('GET', key)
    return text:sub(1, 4) == 'HYLL' and text:sub(17) or text
  elseif kind == 'set' then return sum_of(redis.call('SMEMBERS', key), 1)
  elseif kind == 'list' then return redis.call('LRANGE', key, 0, -1)
  elseif kind == 'zset' then return redis.call('ZRANGE', key, 0, -1, 'WITHSCORES')
  elseif kind == 'stream' then return stream_state(key)
  elseif kind == 'ReJSON-RL' then return redis.call('JSON.GET', key)
  end
  return redis.call('DUMP', key)
end

return function(key, has_field_expiry)
  local kind = redis.call('TYPE', key).ok
  local length = LENGTH[kind] and redis.call(LENGTH[kind], key) or 0
  local is_shallow = length > (kind == 'string' and MAX_BYTES or MAX_ELEMENTS)
  -- TYPE and HLEN still count fields that have expired.
  local items = kind == 'hash' and not is_shallow and redis.call('HGETALL', key)
  if kind == 'none' or (items and #items == 0) then return { '0', 0, 0, 0, 'none', 0 } end
  local value = is_shallow and length or items and sum_of(items, 2) or contents(key, kind)
  local digest, left = redis.sha1hex(cmsgpack.pack(kind, value)), redis.call('PTTL', key)
  local fades, lasting = 0, 0
  if items and has_field_expiry then fades, lasting = field_expiry(key, items) end
  return { '1' .. digest:sub(1, 15), left < 0 and 0 or time_after(left), fades, lasting, kind, is_shallow and 1 or 0 }
end
