"""A process on this machine that scores batches, and the pipe to it.

It is a new interpreter. A fork would copy the locks of this process's threads, and
`multiprocessing` would run the user's script again unless that has a `__main__` guard.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any

from ragjury._errors import InputError, RagJuryError, ServiceError

# The workers fill the processors, so the arithmetic's own threads would only wait for each other.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A model uses all the cores or a GPU by itself, and each worker would load another copy of it.
_MODEL_LIBRARIES = frozenset({"torch", "tensorflow", "jax", "onnxruntime", "llama_cpp", "spacy"})
# The line with which a worker's messages begin. Python's start-up files may print before it.
_READY = b"The worker is ready.\n"


class WorkerLost(Exception):
    """A worker could not be started, or ended before it had answered."""


class ModelRefused(BaseException):
    """An evaluator needs a model. It must not catch this, and score in some other way."""


def request(function: Callable[..., Any], *arguments: Any) -> bytes:
    """Pack a call for `WorkerProcess.call`."""
    return pickle.dumps((function, arguments))


class WorkerProcess:
    """A worker, which runs one call at a time. It ends when this process does, even in a crash."""

    def __init__(self) -> None:
        # A frozen program's executable is no interpreter, and would start that program again.
        if not sys.executable or getattr(sys, "frozen", False):
            raise WorkerLost
        self._is_ready = False
        try:
            search_path = os.pathsep.join(map(os.path.abspath, sys.path))
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=_ONE_THREAD | dict(os.environ) | {"PYTHONPATH": search_path},
                # Ctrl+C must reach only this process, which then stops the workers.
                start_new_session=True,
            )
        except OSError as error:
            raise WorkerLost from error

    def call(self, packed_call: bytes) -> Any:
        """Have the worker run a `request`, and return its result or raise its error."""
        assert self._process.stdin
        assert self._process.stdout
        try:
            if not self._is_ready and not any(map(_READY.__eq__, self._process.stdout)):
                raise WorkerLost
            self._is_ready = True
            _send(packed_call, self._process.stdin)
            reply = pickle.loads(pickle.load(self._process.stdout))
        # A pipe that `stop` has closed raises ValueError.
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            raise WorkerLost from error
        if isinstance(reply, RagJuryError):
            raise reply
        return reply

    def stop(self) -> None:
        """End the worker at once. It holds nothing that is not stored or can be computed again."""
        # Once it has been waited for, its id may be another process's.
        if self._process.returncode is None:
            _kill_group(self._process.pid)
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()


def _kill_group(worker_id: int) -> None:
    """End a worker with the processes that its evaluators started, which Ctrl+C does not reach."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(worker_id, signal.SIGKILL)


def _send(message: bytes, pipe: IO[bytes]) -> None:
    # Pickling the bytes once more puts their length in front of them.
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """Be a worker: answer the calls on standard input, until that is closed."""
    # Unlike SIG_IGN, a handler is not passed on to the programs that an evaluator starts.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    # Scoring makes many short-lived objects and few cycles, so collecting often is wasted time.
    gc.set_threshold(50_000)
    calls = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    # What an evaluator reads or prints must not get among the messages.
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    if sys.platform != "win32":
        # An evaluator's fork would hold the pipe open, and so hide this worker's death.
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, replies.fileno()))
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), calls, replies:
        replies.write(b"\n" + _READY)
        replies.flush()
        while True:
            _send(_reply_to(pickle.load(calls)), replies)
    _kill_group(os.getpid())


def _end_with(parent_id: int) -> None:
    """End this worker when its parent does, even in the middle of a long batch."""
    while os.getppid() == parent_id:
        time.sleep(0.5)
    _kill_group(os.getpid())


def _reply_to(packed_call: bytes) -> bytes:
    function, arguments = pickle.loads(packed_call)
    try:
        return pickle.dumps(function(*arguments))
    except RagJuryError as error:
        # An evaluator's own subclass may not survive pickling.
        kind = next(k for k in (InputError, ServiceError, RagJuryError) if isinstance(error, k))
        return pickle.dumps(kind(str(error)))
    finally:
        sys.stdout.flush()


class _NoModels:
    """An import hook that refuses the libraries that run models, where those are installed."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        others = (finder for finder in sys.meta_path if finder is not self)
        if name in _MODEL_LIBRARIES and any(finder.find_spec(name, path) for finder in others):
            raise ModelRefused


def refuse_models() -> None:
    """Make this worker fail on any evaluator that needs a model."""
    if not any(isinstance(finder, _NoModels) for finder in sys.meta_path):
        sys.meta_path.insert(0, _NoModels())
