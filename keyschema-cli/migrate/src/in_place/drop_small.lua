-- Deletes KEYS[1] if its DUMP is still ARGV[1], and it expires at about ARGV[2], or never if that is 0.
-- It answers 1 if so, 0 if the key has changed, and -1 if it is gone.
local dump = redis.call('DUMP', KEYS[1])
if not dump then return -1 end
local left, now = redis.call('PTTL', KEYS[1]), redis.call('TIME')
local expires = left < 0 and 0 or now[1] * 1000 + now[2] / 1000 + left
if dump ~= ARGV[1] or math.abs(expires - ARGV[2]) > 900 + expires * 1e-15 then return 0 end
return redis.call('UNLINK', KEYS[1])
