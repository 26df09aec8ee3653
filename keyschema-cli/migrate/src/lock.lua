-- Answers 0 unless the run ARGV[1] holds the lock KEYS[1]; an empty one stands for none. Then it sets the fields that
-- follow, or without any it deletes the lock.
if (redis.call('HGET', KEYS[1], 'run') or '') ~= ARGV[1] then return 0 end
if #ARGV == 1 then redis.call('UNLINK', KEYS[1]) else redis.call('HSET', KEYS[1], unpack(ARGV, 2)) end
return 1
