-- WATCH does not see the changes to a stream's groups. Without arguments, this answers with a digest of those of
-- KEYS[1]. Given that digest, it deletes the key and answers 1 if the groups are unchanged, or else 0.
local state = {}
if redis.call('TYPE', KEYS[1]).ok == 'stream' then
  for _, group in ipairs(redis.call('XINFO', 'GROUPS', KEYS[1])) do
    state[#state + 1] = { group, redis.call('XPENDING', KEYS[1], group[2]) }
  end
end
local digest = redis.sha1hex(cmsgpack.pack(state))
if #ARGV == 0 then return digest end
return digest == ARGV[1] and redis.call('UNLINK', KEYS[1]) or 0
