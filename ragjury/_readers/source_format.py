"""The file formats of other tools and public datasets that the readers recognise."""

from enum import Enum, auto


class SourceFormat(Enum):
    """The tool or dataset that a file was recognised as coming from."""

    # Recognised by the names of their columns, in `columns.known_sets`.
    RAGAS = auto()
    RAGAS_TEST_SET = auto()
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
    LANGFUSE_DATASET = auto()
    OPENINFERENCE = auto()
    PHOENIX = auto()
    AZURE = auto()
    AZURE_CONVERSATIONS = auto()
    MLFLOW_TABLE = auto()
    MLFLOW_TRACES = auto()
    MLFLOW_DATASET = auto()
    AUTORAG = auto()
    LLAMAINDEX_DATASET = auto()
    LLAMAINDEX_RESULTS = auto()
    LABEL_STUDIO = auto()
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
    SourceFormat.RAGAS_TEST_SET: "a Ragas test set",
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
    SourceFormat.LANGFUSE_DATASET: "a Langfuse dataset",
    SourceFormat.OPENINFERENCE: "OpenInference spans",
    SourceFormat.PHOENIX: "Phoenix's spans",
    SourceFormat.AZURE: "results of Azure AI Evaluation",
    SourceFormat.AZURE_CONVERSATIONS: "conversations for Azure AI Evaluation",
    SourceFormat.MLFLOW_TABLE: "an MLflow evaluation table",
    SourceFormat.MLFLOW_TRACES: "MLflow's traces",
    SourceFormat.MLFLOW_DATASET: "an MLflow dataset",
    SourceFormat.AUTORAG: "AutoRAG",
    SourceFormat.LLAMAINDEX_DATASET: "a LlamaIndex dataset",
    SourceFormat.LLAMAINDEX_RESULTS: "LlamaIndex's results",
    SourceFormat.LABEL_STUDIO: "a Label Studio export",
    SourceFormat.TREC_QRELS: "TREC qrels",
    SourceFormat.TREC_RUN: "a TREC run",
    SourceFormat.BEIR_QRELS: "BEIR qrels",
}
