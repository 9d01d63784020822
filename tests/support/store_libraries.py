"""The real vector stores of LangChain and LlamaIndex, in an environment of their own."""

import json
import subprocess
from pathlib import Path

from tests.support.installed import require

_PYTHON = Path(__file__).parents[2] / ".venv" / "stores" / "bin" / "python"
_PROGRAM = Path(__file__).with_name("store_libraries_program.py")


class Libraries:
    """A process that has the libraries loaded. See its program for the options."""

    def __init__(self):
        require(_PYTHON.exists(), "The environment of requirements-stores.txt (see `make test`)")
        self._process = subprocess.Popen(
            [_PYTHON, "-I", _PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def close(self):
        self._process.communicate()

    def store(self, database, library, **options):
        """A function that calls "add" or "search" on one store, and returns the result."""

        def call(action, **arguments):
            request = {"url": database.url, "library": library, "options": options}
            request |= {"action": action, "arguments": arguments}
            print(json.dumps(request), file=self._process.stdin, flush=True)
            reply = json.loads(self._process.stdout.readline())
            if "error" in reply:
                raise RuntimeError(reply["error"])
            return reply["result"]

        return call
