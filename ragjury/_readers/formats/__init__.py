"""Format adapters: they recognise other tools' files, and say what their columns hold.

Each tool has a module, which lists its `ADAPTERS`. A flat format keeps its rows and declares its
columns in `Table.format_fields`. A nested one is rewritten to one row per case.
"""

from dataclasses import replace

from ragjury._errors import InputError
from ragjury._readers.formats import (
    autorag,
    azure,
    deepeval,
    label_studio,
    langfuse,
    llamaindex,
    mlflow,
    openinference,
    phoenix,
    promptfoo,
    promptfoo_table,
    public_sets,
    ragas,
)
from ragjury._readers.formats.adapter import Adapter, Record, explaining_faults
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table

# The first that recognises a record reads the file. Label Studio's rows hold any tool's columns.
_ADAPTERS = (
    *label_studio.ADAPTERS,
    *public_sets.ADAPTERS,
    *deepeval.ADAPTERS,
    *promptfoo.ADAPTERS,
    *promptfoo_table.ADAPTERS,
    *openinference.ADAPTERS,
    *phoenix.ADAPTERS,
    *langfuse.ADAPTERS,
    *mlflow.ADAPTERS,
    *azure.ADAPTERS,
    *autorag.ADAPTERS,
    *llamaindex.ADAPTERS,
    *ragas.ADAPTERS,
)


def _adapter_for(record: Record) -> Adapter | None:
    return next((adapter for adapter in _ADAPTERS if adapter.recognises(record)), None)


def detect_format(record: Record) -> SourceFormat | None:
    """The format that a file's first record shows, if it is one that needs an adapter."""
    adapter = _adapter_for(record)
    return adapter.source_format if adapter else None


def _is_own_record(table: Table) -> bool:
    """Whether a table is one record under RagJury's names, as a live reply or a logged one is.

    Its other keys are tags, even if they look like a tool's.
    """
    is_one_object = table.typed and len(table.rows) == 1
    return is_one_object and not table.rows[0][1].keys().isdisjoint({"question", "answer"})


def reshape(table: Table) -> Table:
    """A table with one row per case. A table that needs no adapter is returned as it is."""
    _, first_record = table.rows[0]
    adapter = _adapter_for(first_record)
    if adapter is None or (_is_own_record(table) and adapter not in public_sets.ADAPTERS):
        return table
    recognised = replace(table, source_format=adapter.source_format, format_fields={})
    with explaining_faults(recognised):
        cases = adapter.read(recognised)
    if not cases.rows:
        problem = (
            f"{table.name} looks like {adapter.source_format.display_name}, but holds no case."
        )
        raise InputError(" ".join([problem, *cases.notes]))
    return cases
