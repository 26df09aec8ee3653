"""celery_jobs.py PORT plain|advised runs tasks and a chord on two queues, and fails unless all complete."""

import os
import sys

from celery import Celery, chord
from celery.contrib.testing.worker import start_worker

port, setting = sys.argv[1:3]
url = f"redis://127.0.0.1:{port}"
app = Celery("jobs", broker=url, backend=url)
if setting == "advised":
    app.conf.broker_transport_options = {"global_keyprefix": "{celery}"}
    app.conf.result_backend_transport_options = {"global_keyprefix": "{celery}"}


def add(numbers: list[int]) -> int:
    return sum(numbers)


task = app.task(add, name="add")
first = task.apply_async([[1, 2]], queue="emails", retry=False)
with start_worker(app, perform_ping_check=False, queues=["celery", "emails"]):
    total = chord([task.s([n, n]) for n in range(3)])(task.s())
    results = (first.get(timeout=60), total.get(timeout=60))
    # Stopping the worker in order would take seconds.
    os._exit(0 if results == (3, 6) else 1)
