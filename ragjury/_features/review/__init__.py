"""Human review: rubrics, queues, labels, adjudication and agreement."""

from ragjury._features.review.adjudication import (
    ItemLabels,
    QueueLabels,
    labelled_outputs,
    load_queue_labels,
    request_adjudication,
)
from ragjury._features.review.agreement import (
    RELIABLE_ALPHA,
    TENTATIVE_ALPHA,
    AgreementReport,
    CriterionAgreement,
    measure_agreement,
)
from ragjury._features.review.annotation import (
    browser_storage_scope,
    leave_queue,
    list_assignments,
    sync_annotations,
)
from ragjury._features.review.final_labels import (
    FinalLabels,
    criterion_named,
    final_labels_of,
    is_model_labelled,
)
from ragjury._features.review.item_lists import ItemFilter, ItemKind, matching_items
from ragjury._features.review.items import ItemContent
from ragjury._features.review.labels import (
    acting_reviewer,
    adjudicate_item,
    check_and_store_label,
    quick_rating_criterion,
    rate_answer,
    store_label,
)
from ragjury._features.review.promote import (
    Promotion,
    cases_to_promote_into,
    label_quality,
    promote_answer,
    promote_passages,
    promotion_candidates,
)
from ragjury._features.review.queues import (
    MAX_OVERLAP,
    QUICK_RATINGS_QUEUE,
    QueueAddition,
    add_to_queue,
    delete_queue,
    list_queues,
    open_queue,
    queue_named,
)
from ragjury._features.review.ratings_io import (
    RatingsImport,
    export_ratings,
    import_ratings,
    item_rows,
    preview_ratings,
    rating_rows,
    store_ratings,
)
from ragjury._features.review.ratings_plan import RatingsOptions, RatingsPlan, plan_ratings
from ragjury._features.review.rubrics import (
    DEFAULT_RUBRICS,
    find_rubric,
    rubric_fits,
    rubric_templates,
    rubric_versions,
    save_rubric,
)
from ragjury._features.review.sampling import (
    DEFAULT_POOL_DEPTH,
    Selection,
    allocate_sample,
    answer_item,
    has_non_random_items,
)
from ragjury._features.review.win_rate import WinRate

__all__ = [
    "DEFAULT_POOL_DEPTH",
    "DEFAULT_RUBRICS",
    "MAX_OVERLAP",
    "QUICK_RATINGS_QUEUE",
    "RELIABLE_ALPHA",
    "TENTATIVE_ALPHA",
    "AgreementReport",
    "CriterionAgreement",
    "FinalLabels",
    "ItemContent",
    "ItemFilter",
    "ItemKind",
    "ItemLabels",
    "Promotion",
    "QueueAddition",
    "QueueLabels",
    "RatingsImport",
    "RatingsOptions",
    "RatingsPlan",
    "Selection",
    "WinRate",
    "acting_reviewer",
    "add_to_queue",
    "adjudicate_item",
    "allocate_sample",
    "answer_item",
    "browser_storage_scope",
    "cases_to_promote_into",
    "check_and_store_label",
    "criterion_named",
    "delete_queue",
    "export_ratings",
    "final_labels_of",
    "find_rubric",
    "has_non_random_items",
    "import_ratings",
    "is_model_labelled",
    "item_rows",
    "label_quality",
    "labelled_outputs",
    "leave_queue",
    "list_assignments",
    "list_queues",
    "load_queue_labels",
    "matching_items",
    "measure_agreement",
    "open_queue",
    "plan_ratings",
    "preview_ratings",
    "promote_answer",
    "promote_passages",
    "promotion_candidates",
    "queue_named",
    "quick_rating_criterion",
    "rate_answer",
    "rating_rows",
    "request_adjudication",
    "rubric_fits",
    "rubric_templates",
    "rubric_versions",
    "save_rubric",
    "store_label",
    "store_ratings",
    "sync_annotations",
]
