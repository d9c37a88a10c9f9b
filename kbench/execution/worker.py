"""The process in which cells run. Pickles pass only between it and its parent, over their pipes."""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
from typing import Any


def main() -> None:
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a method prints must not reach the tables
    if sys.platform == "linux":  # die with the parent, even while a method holds the GIL
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)
    inbox: queue.SimpleQueue = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(1)

    def send(*message: Any) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    from kbench.errors import describe
    from kbench.evaluation.cell import run_task
    from kbench.evaluation.clock import CLOCK
    from kbench.execution.code import stray_imports, versions
    from kbench.execution.task import failure

    threading.Thread(target=listen, daemon=True).start()
    CLOCK.on_pause = lambda paused: send("paused", paused)
    data: Any = None
    while True:
        task, fresh = inbox.get()
        data = fresh or data
        send("paused", False)
        try:
            if differing := [name for name, v in versions().items() if task.versions[name] != v]:
                raise RuntimeError(
                    f"this worker's {differing[0]} is not the run's; install the same"
                )
            outcomes = run_task(task, data)
            if not task.code.module.startswith("kbench."):
                for record, _ in outcomes:
                    record["imports"] = stray_imports(len(sys.modules))
        except MemoryError as error:
            outcomes = failure(task, "out-of-memory", describe(error))
        except (Exception, SystemExit) as error:
            outcomes = failure(task, "failed", describe(error))
        send("done", outcomes)


if __name__ == "__main__":
    main()
