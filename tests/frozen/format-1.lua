#!lua
return redis.call("EXISTS", unpack(KEYS))
