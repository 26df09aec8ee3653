-- Builds KEYS[1] whole or not at all. From ARGV[4] on come the commands, each after its length; none is a deletion.
-- It answers nil if it has left the key as it is. ARGV[1] is 1 if fields can expire, and ARGV[2] is the rule:
-- - 'keep' or 'replace': it answers as the last command does.
-- - An extent of `print_of`: the key must meet `Print::condition` in ARGV[3]. It answers with the key's print
--   afterwards, or with 0 if 'some' of the elements are not all. With 'none', WATCH must vouch for them.
-- luacheck: read globals print_of add
local key, has_field_expiry, rule = KEYS[1], ARGV[1] == '1', ARGV[2]
local is_guarded = rule ~= 'keep' and rule ~= 'replace'
if is_guarded then
  local digest, expires_at, stream, fading, _, rest = unpack(print_of(key, has_field_expiry, rule))
  local words, imminent = ARGV[3]:gmatch('%d+'), {}
  if math.abs(expires_at - words()) > 900 or stream[1] ~= tonumber(words()) then return false end
  local claim_times = tonumber(words())
  if claim_times > 0 and math.abs(stream[2] - claim_times) > 900 then return false end
  if rule ~= 'none' then
    if rest then return 0 end
    local horizon, expected = tonumber(words()), tonumber(words())
    for word in words do imminent[tonumber(word)] = true end
    for _, field in ipairs(fading) do
      if field[1] > horizon then digest = add(digest, field[2]) elseif not imminent[field[2]] then return false end
    end
    if digest ~= expected then return false end
  end
elseif rule == 'keep' and redis.call('EXISTS', key) == 1 then
  return false
end
-- These replace the key themselves, and leave it as it is if they fail.
local replaces = ARGV[5] == 'RESTORE' or ARGV[5] == 'RENAME'
if not replaces then redis.call('UNLINK', key) end
local at, reply = 4, 0
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  reply = redis.pcall(unpack(ARGV, at + 1, last))
  if type(reply) == 'table' and reply.err then
    if at > 4 or not replaces then redis.call('UNLINK', key) end
    -- Kvrocks drops the code ERR within a script.
    return reply.err:find('^%u+ ') and reply or { err = 'ERR ' .. reply.err }
  end
  at = last + 1
end
-- The caller has read what it has built under another name. Anything else is no bigger than this call.
return is_guarded and print_of(key, has_field_expiry, KEYS[2] and 'none' or 'all') or reply or 0
