"""crossing.py PORT CALL… makes calls on a cluster with redis-py, as README.md describes."""

import sys

from redis.cluster import RedisCluster
from redis.exceptions import RedisClusterException, RedisError

cluster = RedisCluster(host="127.0.0.1", port=int(sys.argv[1]))


def run(name: str, a: str, b: str) -> object:
    match name:
        case "MSET" | "MSETNX":
            return getattr(cluster, name.lower())({a: "x", b: "x"})
        case "SMOVE":
            return cluster.smove(a, b, "both")
        case "KEYS":
            return cluster.keys(a)
        case "SCAN":
            return list(cluster.scan_iter(a))
        case "MULTI":
            with cluster.pipeline(transaction=True) as transaction:  # type: ignore[no-untyped-call]
                transaction.set(a, "x")
                transaction.set(b, "x")
                return transaction.execute()
        case "WATCH":
            with cluster.pipeline(transaction=True) as transaction:  # type: ignore[no-untyped-call]
                transaction.execute_command("WATCH", a)
                cluster.set(a, "x")
                transaction.multi()
                transaction.set(b, "x")
                return transaction.execute()
        case _:
            return getattr(cluster, "delete" if name == "DEL" else name.lower())(a, b)


for call in sys.argv[2:]:
    try:
        print("gave", run(*call.split(" ")))
    except (RedisError, RedisClusterException):
        print("threw")
