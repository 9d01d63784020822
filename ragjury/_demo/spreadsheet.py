"""The demo's saved mapping, which the Import page offers for its sample spreadsheet."""

from ragjury._core.workspace import Workspace
from ragjury._features.mappings import ReadOptions, list_mappings, reading_with
from ragjury._features.runs import read_drafts
from ragjury._paths import bundled

MAPPING = "spot checks"
_COLUMNS = {
    "Ticket": "id",
    "Reader asked": "question",
    "Bot said": "answer",
    "Should say": "reference",
    "Took": "latency_ms:s",
}


def add(workspace: Workspace) -> None:
    """Save the mapping, unless the store has it already."""
    if all(mapping.name != MAPPING for mapping in list_mappings(workspace)):
        options = ReadOptions(list(_COLUMNS.items()), save_mapping=MAPPING)
        with reading_with(workspace, options) as reading:
            sample = bundled("data", "demo", "spreadsheet.csv")
            read_drafts(workspace, sample, column_map=reading.column_map)
