#!lua name=sale
local function refund(keys, args)
  local stock, orders = keys[1], keys[2]
  local user, hold_for = args[1], args[2]

  local quantity = redis.call("HGET", orders, user)
  if not quantity then
    return nil
  end
  redis.call("HDEL", orders, user)
  redis.call("INCRBY", stock, quantity)

  -- Someone else must have time to buy them, even if the sale has just ended.
  if redis.call("TTL", stock) < tonumber(hold_for) then
    redis.call("EXPIRE", stock, hold_for)
    redis.call("EXPIRE", orders, hold_for)
  end
  return quantity
end

redis.register_function("refund", refund)
