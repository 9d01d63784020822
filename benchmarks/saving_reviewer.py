"""A reviewer who saves a label ten times a second, in this release or in the earlier one.

`benchmarks.waiting` runs it as a script. For each save, it prints when it began and ended.
"""

import importlib
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import ragjury
from ragjury._core.workspace import open_workspace


def upload_when_asked() -> None:
    """Import a file of ratings in a thread, as the dashboard does, and then remove the file."""
    from ragjury._ui.frame.server import SWITCH_INTERVAL_S

    sys.setswitchinterval(SWITCH_INTERVAL_S)
    upload = Path("upload.csv")
    while not upload.exists():
        time.sleep(0.1)
    try:
        ragjury.import_ratings(upload, queue="uploaded", scale="1-5")
    except BaseException:
        os._exit(1)
    upload.unlink()


def main(queue: str) -> None:
    """Save labels in a queue until the process is ended."""
    try:
        sync = importlib.import_module("ragjury._features.review").sync_annotations
        labels_key, loaded_key, leased_key = "labels", "loaded", "leased"
        threading.Thread(target=upload_when_asked, daemon=True).start()
    except ModuleNotFoundError:
        sync = importlib.import_module("ragjury._core.judging").exchange
        labels_key, loaded_key, leased_key = "verdicts", "have", "hand"
    workspace = open_workspace().acting_as("admin", "Live reviewer")
    labels: list[dict[str, object]] = []
    loaded: list[int] = []
    while True:
        began = time.time()
        reply = None
        while reply is None:
            # After a minute's wait a save fails, and the page sends it again.
            with suppress(ragjury.ServiceError):
                reply = sync(workspace, queue, {labels_key: labels, loaded_key: loaded})
        assert len(reply["stored"]) == len(labels), reply["refused"]
        print(began, time.time(), len(labels), flush=True)
        loaded = reply[leased_key]
        labels = [
            {"token": uuid4().hex, "item": item, "answers": {"rating": 3}} for item in loaded[:1]
        ]
        time.sleep(0.1)


if __name__ == "__main__":
    main(sys.argv[1])
