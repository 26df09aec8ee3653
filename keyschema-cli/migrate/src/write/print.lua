-- Gives a function that digests a key, and the arithmetic that goes with it. The digest is a sum over parts of the
-- value, so a big one can be read in several calls. DUMP would not do, since it also lists the elements of a hash or a
-- set in an order that reads and failovers change.
local PAGE_ELEMENTS, PAGE_BYTES, MAX_PENDING = 250, 2 ^ 20, 100000
-- One call holds up the server for about as long as it takes to digest this many bytes, with a charge for each element.
local BUDGET, ELEMENT_COST = 2 ^ 22, 200
-- What XINFO says of a stream, a group or a consumer that changes only by a write.
local FACTS = {
  length = true, ['last-generated-id'] = true, ['entries-added'] = true, ['max-deleted-entry-id'] = true,
  ['idmp-duration'] = true, ['idmp-maxsize'] = true,
  name = true, pending = true, ['last-delivered-id'] = true, ['entries-read'] = true,
}

local function add(a, b) return (a + b) % 2 ^ 52 end

local function digest_of(...)
  local text = cmsgpack.pack(...)
  return tonumber('0x' .. redis.sha1hex(text):sub(1, 13)), #text
end

local function time_after(millis)
  local now = redis.call('TIME')
  return math.min(now[1] * 1000 + math.floor(now[2] / 1000) + millis, 2 ^ 53)
end

-- The fields of `StreamState`.
local function stream_state(key)
  local state, claim_times = {}, 0
  local function note(info)
    for at = 1, #info, 2 do
      if FACTS[info[at]] then state[#state + 1] = info[at + 1] end
    end
  end
  note(redis.call('XINFO', 'STREAM', key))
  for _, group in ipairs(redis.call('XINFO', 'GROUPS', key)) do
    note(group)
    for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', key, group[2])) do note(consumer) end
    local now, pending = time_after(0), redis.call('XPENDING', key, group[2], '-', '+', MAX_PENDING)
    for index, entry in ipairs(pending) do
      state[#state + 1] = { entry[1], entry[2], entry[4] }
      -- The idle times in one reply differ exactly, so only the first needs the clock.
      local time = index == 1 and now - entry[3] or math.abs(entry[3] - pending[1][3])
      claim_times = claim_times + (entry[3] > 0 and time or math.huge)
    end
  end
  return { (digest_of(state)), claim_times < 2 ^ 53 and claim_times or 0 }
end

-- The elements at `cursor`, and the next cursor unless they are the last.
local function read_page(key, kind, cursor)
  if kind == 'hash' or kind == 'set' then
    local reply = redis.call(kind == 'hash' and 'HSCAN' or 'SSCAN', key, cursor, 'COUNT', PAGE_ELEMENTS)
    return reply[2], reply[1] ~= '0' and reply[1]
  elseif kind == 'list' or kind == 'zset' then
    local last = cursor + PAGE_ELEMENTS - 1
    local items = kind == 'list' and redis.call('LRANGE', key, cursor, last)
      or redis.call('ZRANGE', key, cursor, last, 'WITHSCORES')
    return items, #items >= PAGE_ELEMENTS and tostring(last + 1)
  elseif kind == 'stream' then
    local entries = redis.call('XRANGE', key, cursor, '+', 'COUNT', PAGE_ELEMENTS)
    return entries, #entries == PAGE_ELEMENTS and entries[#entries][1]
  elseif kind == 'string' then
    local text = redis.call('GETRANGE', key, cursor, cursor + PAGE_BYTES - 1)
    -- PFCOUNT keeps its last result in the header of a HyperLogLog.
    local is_counter = cursor == '0' and text:sub(1, 4) == 'HYLL'
    return { is_counter and text:sub(1, 8) .. text:sub(17) or text }, #text == PAGE_BYTES and tostring(cursor + #text)
  end
  return { redis.call(kind == 'ReJSON-RL' and 'JSON.GET' or 'DUMP', key) }, false
end

-- For each of the fields in `items`, when it expires, or -1.
local function field_times(key, items)
  local times = {}
  for first = 1, #items, 2000 do
    local names = {}
    for at = first, math.min(first + 1999, #items), 2 do names[#names + 1] = items[at] end
    for _, time in ipairs(redis.call('HPEXPIRETIME', key, 'FIELDS', #names, unpack(names))) do
      times[#times + 1] = time
    end
  end
  return times
end

-- `extent` is 'none', 'some' or 'all' of the elements. If the type is still `earlier_kind`, it reads only those from
-- `cursor` on. Answers with the fields of `Print`, the type, and the cursor of what is left.
local function print_of(key, has_field_expiry, extent, earlier_kind, cursor)
  local kind, left = redis.call('TYPE', key).ok, redis.call('PTTL', key)
  local expires_at = left < 0 and 0 or time_after(left)
  local stream = kind == 'stream' and kind ~= earlier_kind and stream_state(key) or { 0, 0 }
  local sum, fading, spent = 0, {}, 0
  cursor = kind ~= 'none' and (kind == earlier_kind and cursor or '0')
  while cursor and (extent == 'all' or (extent == 'some' and spent < BUDGET)) do
    local items, following = read_page(key, kind, cursor)
    if kind == 'hash' or kind == 'set' then
      local width = kind == 'hash' and 2 or 1
      local times = kind == 'hash' and has_field_expiry and field_times(key, items) or {}
      for index = 1, #items / width do
        local time = times[index] or -1
        local digest, bytes = digest_of(kind, time, unpack(items, (index - 1) * width + 1, index * width))
        spent = spent + bytes
        if time == -1 then
          sum = add(sum, digest)
        elseif time >= 0 then
          fading[#fading + 1] = { time, digest }
        end
      end
    else
      local digest, bytes = digest_of(kind, cursor, items)
      sum, spent = add(sum, digest), spent + bytes
    end
    cursor, spent = following, spent + #items * ELEMENT_COST
  end
  return { sum, expires_at, stream, fading, kind, cursor }
end

return print_of, add
