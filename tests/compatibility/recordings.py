"""The folders in `releases/`: what each release offered and stored."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest

RELEASES_FOLDER = Path(__file__).parent / "releases"


@dataclass(frozen=True)
class Release:
    folder: Path

    def read(self, name):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))


RELEASES = [Release(path.parent) for path in sorted(RELEASES_FOLDER.glob("*/surface.json"))]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda one: one.folder.name)
