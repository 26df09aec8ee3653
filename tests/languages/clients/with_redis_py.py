"""with_redis_py.py PORT USER reads an item's card, ships an order, grabs a red packet and gets a refund."""

import sys
from datetime import timedelta

from keys import FlashSale, ItemCard, Order, Redpacket
from redis.cluster import RedisCluster
from redis.exceptions import NoScriptError

redis = RedisCluster(host="127.0.0.1", port=int(sys.argv[1]), decode_responses=True)
user = int(sys.argv[2])

item = ItemCard("tea")
card = redis.mget(item.keys().item_base().item_price().to_list())

order = Order(user)
with redis.pipeline(transaction=True) as transaction:  # type: ignore[no-untyped-call]
    transaction.set(order.order_status(), "shipped")
    transaction.rpush(order.order_audit(), "shipped")
    transaction.execute()

call = Redpacket(888).grab(user, 5)
try:
    won = redis.evalsha(call.digest, len(call.keys), *call.keys, *call.args)
except NoScriptError:
    won = redis.eval(call.source, len(call.keys), *call.keys, *call.args)

refund = FlashSale("tea").refund(user, timedelta(milliseconds=600_001))
units = refund.invoke(redis.fcall, lambda source: redis.function_load(source, replace=True))
print(*card, won, units)
