-- Builds KEYS[1] whole or not at all, and answers as the last command does.
-- If the key exists it answers nil, unless ARGV[1] is 1. Then come the commands, each after its length.
if redis.call('EXISTS', KEYS[1]) == 1 then
  if ARGV[1] ~= '1' then return false end
  redis.call('UNLINK', KEYS[1])
end
local at, reply = 2, 0
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  reply = redis.pcall(unpack(ARGV, at + 1, last))
  if type(reply) == 'table' and reply.err then
    redis.call('UNLINK', KEYS[1])
    return reply
  end
  at = last + 1
end
return reply or 0
