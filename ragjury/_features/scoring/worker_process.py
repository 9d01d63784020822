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
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any

from ragjury._errors import InputError, RagJuryError, ServiceError

# The workers fill the processors, so the arithmetic's own threads would only wait for each other.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# A model uses all the cores or a GPU by itself, and each worker would load another copy of it.
_MODEL_LIBRARIES = frozenset({"torch", "tensorflow", "jax", "onnxruntime", "llama_cpp", "spacy"})


class WorkerLost(Exception):
    """A worker could not be started, or ended before it had answered."""


def request(function: Callable[..., Any], *arguments: Any) -> bytes:
    """Pack a call for `WorkerProcess.call`."""
    return pickle.dumps((function, arguments))


class WorkerProcess:
    """A worker, which runs one call at a time. It ends when this process does, even in a crash."""

    def __init__(self) -> None:
        search_path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)  # noqa: PTH100
        try:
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
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()


def _send(message: bytes, pipe: IO[bytes]) -> None:
    # Pickling the bytes once more puts their length in front of them.
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """Be a worker: answer the calls on standard input, until that is closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Scoring makes many short-lived objects and few cycles, so collecting often is wasted time.
    gc.set_threshold(50_000)
    calls = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    # What an evaluator reads or prints must not get among the messages.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), calls, replies:
        while True:
            _send(_reply_to(pickle.load(calls)), replies)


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
    """An import hook under which the libraries that run models are missing."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name in _MODEL_LIBRARIES:
            raise ModuleNotFoundError(f"A worker does not load {name}.", name=name)


def refuse_models() -> None:
    """Make this worker fail on any evaluator that needs a model."""
    if not any(isinstance(finder, _NoModels) for finder in sys.meta_path):
        sys.meta_path.insert(0, _NoModels())
