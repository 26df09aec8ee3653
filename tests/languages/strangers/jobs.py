"""jobs.py [NAME] runs a job with SAQ."""

import asyncio
import os
import sys

from redis import Redis
from redis.exceptions import MovedError
from saq import Queue, Worker
from saq.types import Context


async def double(_: Context, *, number: int) -> int:
    return 2 * number


async def main(name: str = "reports") -> None:
    url = os.environ.get("SERVER_URL") or os.environ["KEYSCHEMA_CLUSTER_URL"]
    try:
        Redis.from_url(url).exists(name)
    except MovedError as moved:
        url = f"redis://{moved.host}:{moved.port}"
        Redis.from_url(url).exists(name)
    queue = Queue.from_url(url, name=name)
    working = asyncio.create_task(Worker(queue, functions=[double]).start())
    result = await queue.apply("double", number=21, timeout=10)
    working.cancel()
    os._exit(0 if result == 42 else 1)


asyncio.run(main(*sys.argv[1:]))
