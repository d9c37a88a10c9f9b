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

    import kbench.runs.cell  # noqa: F401  (now, while the run is still planning)
    from kbench.methods.code import stray_imports
    from kbench.runs.key import versions
    from kbench.runs.store.records import Failure
    from kbench.runs.workers.task import Reply, perform
    from kbench.tuning.clock import CLOCK, OnCompiling

    threading.Thread(target=listen, daemon=True).start()
    CLOCK.on_pause = lambda paused: send("paused", paused)
    OnCompiling(lambda: send("compiling", None))
    data: Any = None
    while True:
        task, fresh = inbox.get()
        data = fresh or data
        send("paused", False)
        if differing := [name for name, own in versions().items() if task.versions[name] != own]:
            problem = f"this worker's {differing[0]} is not the run's; install the same"
            send("done", Reply(Failure("failed", problem)))
        else:
            send("done", perform(task, data)._replace(imports=stray_imports(len(sys.modules))))


if __name__ == "__main__":
    main()
