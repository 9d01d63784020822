"""The types that public signatures name: the results, the groups of functions, and the aliases.

A program needs them only for its own annotations.
"""

from ragjury._api.arguments import Confirm, Corpus, Golden
from ragjury._api.catalogues import Mappings, Metrics
from ragjury._api.corpus import Corpora
from ragjury._api.datasets import Datasets
from ragjury._api.experiments import Runs
from ragjury._api.judges import Judges
from ragjury._api.people import People
from ragjury._api.project import Database
from ragjury._api.results.base import Estimate, Measurement, Record, Result
from ragjury._api.results.comments import (
    Comment,
    Comments,
    RunComments,
    RunTheme,
    ThemeChange,
    ThemeCriterion,
    ThemeList,
)
from ragjury._api.results.corpus import CorpusHit, CorpusList, CorpusSearch, CorpusUpdate
from ragjury._api.results.datasets import (
    DatasetAttention,
    DatasetDiff,
    DatasetList,
    DatasetSettings,
    DatasetVersion,
    Generation,
)
from ragjury._api.results.judges import (
    Disagreements,
    JudgeBias,
    JudgeDiff,
    JudgeList,
    JudgeReport,
    Lesson,
    PartAgreement,
    Preference,
    VersionComparison,
)
from ragjury._api.results.operations import (
    ChecksSetup,
    DiagnosisResult,
    Drift,
    ProblemReports,
    RowCounts,
    StreamList,
    StreamSummary,
    StreamToken,
)
from ragjury._api.results.review import (
    Agreement,
    Alignment,
    BlendFit,
    BlendList,
    BlendWeight,
    Calibration,
    CriterionAgreement,
    Invitation,
    LabelReuse,
    PeopleList,
    QuestionToPeople,
    QueueAddition,
    QueueChange,
    QueueList,
    RatingEstimate,
    RatingsImport,
    StuckItems,
)
from ragjury._api.results.runs import (
    Archiving,
    Export,
    ListedRun,
    MappingList,
    MetricList,
    ParetoFront,
    ParetoRun,
    Preview,
    RunChange,
    RunList,
    RunSummary,
    SideBySide,
)
from ragjury._api.results.verdicts import (
    Comparison,
    Difference,
    FailureCause,
    Failures,
    GateCheck,
    GateResult,
    ReportFiles,
    SafetyReport,
    SettingChange,
    Study,
)
from ragjury._api.review import Review
from ragjury._api.streams import Streams
from ragjury._api.themes import Themes
from ragjury._features.gate import CriteriaSource
from ragjury._features.scoring import MetricSelector
from ragjury._readers.files import Source
from ragjury._records.diagnosis import Change, TableSize
from ragjury._records.job import ProgressCallback
from ragjury._records.steps import Step, ToolCall

__all__ = [
    "Agreement",
    "Alignment",
    "Archiving",
    "BlendFit",
    "BlendList",
    "BlendWeight",
    "Calibration",
    "Change",
    "ChecksSetup",
    "Comment",
    "Comments",
    "Comparison",
    "Confirm",
    "Corpora",
    "Corpus",
    "CorpusHit",
    "CorpusList",
    "CorpusSearch",
    "CorpusUpdate",
    "CriteriaSource",
    "CriterionAgreement",
    "Database",
    "DatasetAttention",
    "DatasetDiff",
    "DatasetList",
    "DatasetSettings",
    "DatasetVersion",
    "Datasets",
    "DiagnosisResult",
    "Difference",
    "Disagreements",
    "Drift",
    "Estimate",
    "Export",
    "FailureCause",
    "Failures",
    "GateCheck",
    "GateResult",
    "Generation",
    "Golden",
    "Invitation",
    "JudgeBias",
    "JudgeDiff",
    "JudgeList",
    "JudgeReport",
    "Judges",
    "LabelReuse",
    "Lesson",
    "ListedRun",
    "MappingList",
    "Mappings",
    "Measurement",
    "MetricList",
    "MetricSelector",
    "Metrics",
    "ParetoFront",
    "ParetoRun",
    "PartAgreement",
    "People",
    "PeopleList",
    "Preference",
    "Preview",
    "ProblemReports",
    "ProgressCallback",
    "QuestionToPeople",
    "QueueAddition",
    "QueueChange",
    "QueueList",
    "RatingEstimate",
    "RatingsImport",
    "Record",
    "ReportFiles",
    "Result",
    "Review",
    "RowCounts",
    "RunChange",
    "RunComments",
    "RunList",
    "RunSummary",
    "RunTheme",
    "Runs",
    "SafetyReport",
    "SettingChange",
    "SideBySide",
    "Source",
    "Step",
    "StreamList",
    "StreamSummary",
    "StreamToken",
    "Streams",
    "StuckItems",
    "Study",
    "TableSize",
    "ThemeChange",
    "ThemeCriterion",
    "ThemeList",
    "Themes",
    "ToolCall",
    "VersionComparison",
]
