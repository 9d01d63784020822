"""Finding a known cause behind an unexpected error, before a traceback is shown."""

import tempfile
from pathlib import Path

from ragjury._disks import full_disk, is_full
from ragjury._errors import DiskFullError, RagJuryError
from ragjury._store.database import find_damage


def explanation_of(error: Exception) -> RagJuryError | None:
    """The cause of an unexpected error, if that is a full disk or a damaged store."""
    if isinstance(error, OSError) and is_full(error):
        if isinstance(error.filename, str):
            return DiskFullError(full_disk(Path(error.filename).parent))
        # Whatever else RagJury writes explains its own failures.
        return DiskFullError(
            "The disk that the output goes to is full, or that of the temporary folder "
            f"{tempfile.gettempdir()}. Free some space, and try again."
        )
    return find_damage()
