"""The folders in `releases/`: what each release offered and stored."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

RELEASES_FOLDER = Path(__file__).parent / "releases"


@dataclass(frozen=True)
class Release:
    """One recording. `kind` is that of the database that the release ran on: sqlite or postgres."""

    folder: Path

    @property
    def surface(self):
        return json.loads((self.folder / "surface.json").read_bytes())

    def readings(self, kind):
        """By command line, what the release printed with --json for its own store."""
        return json.loads(self.unpacked(f"{kind}/readings.json"))

    def unpacked(self, name):
        return gzip.decompress((self.folder / f"{name}.gz").read_bytes())


RELEASES = [Release(path.parent) for path in sorted(RELEASES_FOLDER.glob("*/surface.json"))]
