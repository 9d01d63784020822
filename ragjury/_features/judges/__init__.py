"""The judge workbench: bringing a named, versioned judge to agree with a team's labels.

`versions` keeps the judges. `labels` splits a queue's labels into a development part and a test
part, `asking` has a version judge them, and `agreement` compares the two. `learning` proposes a
better version, `bias` probes one, and `pairwise` lets one compare two runs. `checks` says of any
judged metric how well it agrees with people.
"""

from ragjury._features.judges.agreement import (
    ENOUGH_LABELS,
    ENOUGH_PER_CLASS,
    Disagreement,
    JudgeReport,
    PartAgreement,
    VersionComparison,
    compare_versions,
    disagreements,
    judge_report,
    measure_version,
    part_agreement,
    record_look,
)
from ragjury._features.judges.asking import Spending, Spent, keep_verdicts
from ragjury._features.judges.bias import Bias, Probe, check_bias, stored_bias
from ragjury._features.judges.checks import (
    Check,
    JudgeChecks,
    judge_checks,
    study_checks,
    version_check,
)
from ragjury._features.judges.jobs import submit_judge_work
from ragjury._features.judges.labels import (
    Part,
    development_items,
    load_labels,
    send_for_adjudication,
)
from ragjury._features.judges.learning import Lesson, Outcome, learn
from ragjury._features.judges.pairwise import (
    Preference,
    judge_two_runs,
    pairwise_judge,
    stored_preference,
)
from ragjury._features.judges.versions import (
    JUDGEABLE_TYPES,
    MAX_INSTRUCTIONS_LENGTH,
    add_example,
    add_version,
    check_new_judge,
    create_judge,
    default_model,
    delete_judge,
    edit_judge,
    find_judge,
    fits,
    list_judges,
    restore_version,
    with_added_examples,
)

__all__ = [
    "ENOUGH_LABELS",
    "ENOUGH_PER_CLASS",
    "JUDGEABLE_TYPES",
    "MAX_INSTRUCTIONS_LENGTH",
    "Bias",
    "Check",
    "Disagreement",
    "JudgeChecks",
    "JudgeReport",
    "Lesson",
    "Outcome",
    "Part",
    "PartAgreement",
    "Preference",
    "Probe",
    "Spending",
    "Spent",
    "VersionComparison",
    "add_example",
    "add_version",
    "check_bias",
    "check_new_judge",
    "compare_versions",
    "create_judge",
    "default_model",
    "delete_judge",
    "development_items",
    "disagreements",
    "edit_judge",
    "find_judge",
    "fits",
    "judge_checks",
    "judge_report",
    "judge_two_runs",
    "keep_verdicts",
    "learn",
    "list_judges",
    "load_labels",
    "measure_version",
    "pairwise_judge",
    "part_agreement",
    "record_look",
    "restore_version",
    "send_for_adjudication",
    "stored_bias",
    "stored_preference",
    "study_checks",
    "submit_judge_work",
    "version_check",
    "with_added_examples",
]
