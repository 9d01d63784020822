"""The file formats of other tools and public datasets that the readers recognise."""

from enum import Enum, auto


class SourceFormat(Enum):
    """The tool or dataset that a file was recognised as coming from."""

    # Recognised by the names of their columns, in `column_mapping`.
    RAGAS = auto()
    DEEPEVAL_DATASET = auto()
    SERVICE_FINDER_GOLDEN = auto()
    SERVICE_FINDER_OUTPUTS = auto()
    TICKETS = auto()
    # Recognised by the structure of their first record, in `formats`.
    SQUAD = auto()
    HOTPOTQA = auto()
    HALUEVAL = auto()
    DEEPEVAL_RUN = auto()
    PROMPTFOO = auto()
    LANGFUSE = auto()
    OPENINFERENCE = auto()
    # Recognised by the shape of their first line, in `rankings`.
    TREC_QRELS = auto()
    TREC_RUN = auto()
    BEIR_QRELS = auto()

    @property
    def display_name(self) -> str:
        """The format as a message names it, after words such as "Read as"."""
        return _DISPLAY_NAMES[self]


_DISPLAY_NAMES = {
    SourceFormat.RAGAS: "Ragas",
    SourceFormat.DEEPEVAL_DATASET: "a DeepEval dataset",
    SourceFormat.SERVICE_FINDER_GOLDEN: "a service-finder golden set",
    SourceFormat.SERVICE_FINDER_OUTPUTS: "service-finder outputs",
    SourceFormat.TICKETS: "tickets",
    SourceFormat.SQUAD: "SQuAD",
    SourceFormat.HOTPOTQA: "HotpotQA",
    SourceFormat.HALUEVAL: "HaluEval",
    SourceFormat.DEEPEVAL_RUN: "a DeepEval run",
    SourceFormat.PROMPTFOO: "promptfoo",
    SourceFormat.LANGFUSE: "a Langfuse export",
    SourceFormat.OPENINFERENCE: "OpenInference spans",
    SourceFormat.TREC_QRELS: "TREC qrels",
    SourceFormat.TREC_RUN: "a TREC run",
    SourceFormat.BEIR_QRELS: "BEIR qrels",
}
