-- Builds KEYS[1] whole or not at all. From ARGV[4] on come the commands, each after its length; none is a deletion.
-- If ARGV[1] is 'keep' or 'replace', it answers as the last command does, or nil if it has kept the key.
-- Otherwise the key must have the digest ARGV[1] and expire at about ARGV[2]. It answers whether that is so, and with
-- the key's print afterwards. ARGV[3] is 1 if fields can expire.
-- luacheck: read globals print_of
local key, rule = KEYS[1], ARGV[1]
local is_guarded = rule ~= 'keep' and rule ~= 'replace'
if is_guarded then
  local found = print_of(key, ARGV[3] == '1')
  if found[1] ~= rule or math.abs(found[2] - ARGV[2]) > 900 then return { 0, found } end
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
    return reply
  end
  at = last + 1
end
return is_guarded and { 1, print_of(key, ARGV[3] == '1') } or reply or 0
