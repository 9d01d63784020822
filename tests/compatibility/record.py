"""The recorder of a release. In its checkout: `python -m tests.compatibility.record RELEASE`."""

import json
import sys

from tests.compatibility import surface
from tests.compatibility.recordings import RELEASES_FOLDER

if __name__ == "__main__":
    folder = RELEASES_FOLDER / sys.argv[1]
    folder.mkdir(parents=True)
    described = {"python": surface.describe_python(), "commands": surface.describe_commands()}
    (folder / "surface.json").write_text(json.dumps(described, indent=1) + "\n")
