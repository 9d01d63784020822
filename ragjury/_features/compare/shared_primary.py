"""The metrics that decide a comparison: the candidate's primary ones that both runs have."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ragjury._core.settings import Settings
from ragjury._features.compare.comparability import RunPair
from ragjury._features.results import PrimarySource, choose_primary, results_of, speaks_for_the_run
from ragjury._records.run import Result
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class SharedPrimary:
    """The primary metrics of a comparison, and those that it leaves out since a run lacks them."""

    names: list[str]
    base_lacks: list[str] = field(default_factory=list)
    candidate_lacks: list[str] = field(default_factory=list)
    has_long_references: bool = False


def shared_primary(tx: Transaction, settings: Settings, run_pair: RunPair) -> SharedPrimary:
    """Find the primary metrics of a comparison. If the base has none of them, choose again."""
    candidate = run_pair.candidate
    results = results_of(tx, candidate, run_pair.candidate_metrics.values())
    primary = choose_primary(tx, settings, candidate, results)
    if primary.source is PrimarySource.ROLES and _base_is_scored_by_text(run_pair, results):
        # The base's `mrr`, if it has one, then matches equal texts, and is another measure.
        results = {
            name: result
            for name, result in results.items()
            if "context_ids" not in result.metric.requires
        }
        primary = choose_primary(tx, settings, candidate, results)
    has_rating = any(result.source.from_labels for result in primary.results)
    if has_rating and primary.source is PrimarySource.ROLES:
        # Rating only the newer run must not push out a metric that both runs have.
        results = _without_one_sided_ratings(tx, run_pair, results)
        primary = choose_primary(tx, settings, candidate, results)

    shared = run_pair.shared_metrics()
    in_both = [name for name in primary.names if name in shared]
    base_lacks = [name for name in primary.names if name not in shared]
    if not in_both:
        shared_results = {name: result for name, result in results.items() if name in shared}
        in_both = choose_primary(tx, settings, candidate, shared_results).names
    return SharedPrimary(in_both, base_lacks, primary.missing, primary.shape.has_long_references)


def _base_is_scored_by_text(run_pair: RunPair, results: Mapping[str, Result]) -> bool:
    """Whether only the passages' texts let the two runs' retrieval be compared."""
    return "context_ids" not in run_pair.base.columns and any(
        "reference_contexts" in results[name].metric.requires
        for name in run_pair.shared_metrics()
        if name in results
    )


def _without_one_sided_ratings(
    tx: Transaction, run_pair: RunPair, results: Mapping[str, Result]
) -> dict[str, Result]:
    """The candidate's results, without the ratings that do not cover the base too."""
    ratings = [stored for stored in run_pair.base_metrics.values() if stored.from_labels]
    in_base = results_of(tx, run_pair.base, ratings)
    return {
        name: result
        for name, result in results.items()
        if not result.source.from_labels or (name in in_base and speaks_for_the_run(in_base[name]))
    }
