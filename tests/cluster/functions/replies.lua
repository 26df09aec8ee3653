-- Gives the Lua value that its argument spells in JSON.
return cjson.decode(ARGV[1])
