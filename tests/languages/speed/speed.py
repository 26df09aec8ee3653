"""Nanoseconds for a key with an 8-digit id: the median of 21 rounds, in turns."""

from statistics import median
from timeit import timeit

from keys import UserName


def by_hand(user_id: int) -> str:
    return f"user:{{{user_id}}}:name"


names = {"UserName": UserName, "by_hand": by_hand}
rounds = [[timeit(f"{call}(12345678)", globals=names, number=100_000) for call in ("UserName.key", "by_hand")] for _ in range(21)]
generated, unchecked = (median(times) * 1e4 for times in zip(*rounds, strict=True))
print(f"Python: {generated:.0f} ns, unchecked {unchecked:.0f} ns")
