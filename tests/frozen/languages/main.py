"""Frozen: this program must go on printing expected.txt. Never edit it."""

import math
from collections.abc import Callable

import keys_keys as keys

print(keys.Name.key(2**64 - 1), int(keys.Name.TTL.total_seconds() * 1000), keys.slot(keys.Name.key(2**64 - 1)))
user = keys.User(7)
listed = user.keys().name().string().keys_("a", 1).to_list()
keys.require_same_slot(listed)
print(*listed, user.slot())
line, search = keys.Keys.parse(listed[2]), keys.Search.parse(keys.Search.key("%3A", keys.Region.US_EAST))
assert line and search
print(*line[1:], search[0], search[1].value)
print(keys.Keys.scan_pattern(), keys.Shop.place("a*", False).scan_patterns()[0], keys.Shop.place("a*", True).info())

call = user.touch(keys.TouchSource.STRING, [("a", 1), ("b", 2)], True, [0.1, -0.0, 3.0, 1e15, 1e16, 2e23, 0.0001, 0.00001234, 5e-324, 1.7976931348623157e308, -math.inf, math.nan])
print(call.digest, len(call.source))
print(*call.keys)
print(*call.args)
print(len(keys.by_slot(["{a}1", "b", "{a}2"])), "slots")


def is_refused(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except ValueError:
        return True
    return False


attempts: list[Callable[[], object]] = [
    lambda: keys.Name.key(True),
    lambda: keys.User(2**64),
    lambda: user.keys_("a", -1),
    lambda: user.keys_(class_="ééa", small=1),
    lambda: user.keys_("\ud800", 1),
    lambda: keys.Search.key("\udc00", keys.Region.EU),
    lambda: keys.require_same_slot(["a", "b"]),
]
print("all refused" if all(map(is_refused, attempts)) else "one was taken")
