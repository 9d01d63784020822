"""Comparisons and leaderboards in words: their sentences, JSON documents and terminal tables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import Any

from rich.console import RenderableType

from ragjury._features.compare import (
    Comparison,
    ComparisonWarning,
    ComparisonWarningKind,
    Leaderboard,
    LeaderboardWarning,
    LeaderboardWarningKind,
    MetricDifference,
    SettingChange,
)
from ragjury._formatting import format_list, pluralize
from ragjury._records.metric import digits_against, format_apart, format_value
from ragjury._render.console import note_lines, plain, table
from ragjury._statistics.paired import LEVEL

NOTHING_DIFFERS = "No recorded setting differs between the runs."
_MAX_NAMES = 5
_MAX_DECIMALS = 12
_DIFFERENCE_COLUMNS = (
    "Base",
    "Candidate",
    "Difference",
    "95% interval",
    "Won/tied/lost",
    "Adjusted p",
    "Verdict",
)


# One metric's difference


def sample_size(difference: MetricDifference) -> str:
    """Say what a difference was measured on: "30 pairs", or "30 and 40 cases" if unpaired."""
    if difference.unpaired_sizes:
        in_base, in_candidate = difference.unpaired_sizes
        return f"{in_base:,} and {in_candidate:,} cases"
    return pluralize(difference.pairs, "pair")


def p_value(difference: MetricDifference, *, as_equation: bool = False) -> str:
    """Format the adjusted p-value: "0.012" or "< 0.001"; as an equation, "p = 0.012"."""
    if difference.adjusted_p < 0.001:
        return "p < 0.001" if as_equation else "< 0.001"
    text = digits_against(difference.adjusted_p, LEVEL, f"{difference.adjusted_p:.3f}")
    return f"p = {text}" if as_equation else text


def signed(difference: MetricDifference, value: float | None) -> str:
    """Format a change with its sign, and with the decimals that the interval makes meaningful."""
    delta, metric = difference.delta, difference.metric
    if value is None or delta is None:
        return "–"
    interval_width = (delta.high or 0) - (delta.low or 0)
    scale = interval_width or abs(delta.difference) or 1
    if metric.unit and delta.difference:
        # A wide interval must not round the difference itself to 0.
        scale = min(scale, 10 * abs(delta.difference))
    decimals = min(max(1 - math.floor(math.log10(scale)), 0), _MAX_DECIMALS)
    if metric.bounds == (0, 1):
        decimals = max(decimals, 3)
    digits = f"{abs(value):,.{decimals}f}"
    rounds_to_zero = not digits.strip("0.")
    if rounds_to_zero:
        return digits
    return f"−{digits}" if value < 0 else f"+{digits}"


def difference_interval(difference: MetricDifference) -> str:
    """Format the 95% interval of a difference."""
    delta = difference.delta
    if delta is None or delta.low is None:
        return "–"
    return f"{signed(difference, delta.low)} to {signed(difference, delta.high)}"


def difference_summary(difference: MetricDifference) -> str:
    """Say how a metric changed, and whether that could be chance."""
    metric, delta = difference.metric, difference.delta
    if delta is None:
        return f"{metric.name} is not defined for both runs on the same cases."
    if delta.changed:
        before = format_value(delta.base, metric)
        after = format_value(delta.candidate, metric)
        size = signed(difference, delta.difference)
        if delta.low is not None:
            size += f", 95% interval {difference_interval(difference)}"
        change = f"{metric.name} went from {before} to {after} ({size})"
    else:
        change = f"{metric.name} is the same in every case ({sample_size(difference)})"

    if difference.verdict != "inconclusive":
        return f"{change}, which is {difference.verdict} beyond chance."
    if delta.changed and difference.is_negligible:
        return f"{change}, which is too little to count."
    if delta.changed:
        change += ", which could be chance"
        if delta.is_significant(delta.p):
            change += f" after correcting for {difference.tests} comparisons"
    return f"{change}. {_sensitivity(difference)}".rstrip()


def _sensitivity(difference: MetricDifference) -> str:
    """Say how large a difference these cases could have detected."""
    metric, detectable = difference.metric, difference.min_detectable
    lowest, highest = metric.bounds
    scale = math.inf if lowest is None or highest is None else highest - lowest
    if detectable is None or detectable > scale:
        return "There are too few cases to detect a difference."
    if not detectable:
        return ""
    size = format_value(detectable, metric, unit=metric.stage != "people")
    return f"Minimum detectable difference with {sample_size(difference)}: {size} (80% power)."


def difference_document(difference: MetricDifference) -> dict[str, Any]:
    """Build the JSON of one metric's difference."""
    delta = difference.delta
    return {
        "base": delta.base if delta else None,
        "candidate": delta.candidate if delta else None,
        "difference": delta.difference if delta else None,
        "low": delta.low if delta else None,
        "high": delta.high if delta else None,
        "p": delta.p if delta else None,
        "adjusted_p": difference.adjusted_p if delta else None,
        "pairs": difference.pairs,
        "units": difference.units,
        "wins": difference.wins,
        "ties": difference.ties,
        "losses": difference.losses,
        "unpaired": difference.unpaired_sizes,
        "verdict": difference.verdict,
        "detectable": difference.min_detectable,
        "summary": difference_summary(difference),
    }


# A whole comparison


def setting_name(change: SettingChange) -> str:
    """Name a setting that differs. A parameter goes by its own name."""
    return change.setting.removeprefix("parameters.")


def setting_value(change: SettingChange, value: str | None) -> str:
    """Write one side of a setting that differs. A commit is shortened as git shortens it."""
    if value is None:
        return "not set"
    is_hash = change.setting in ("commit", "corpus_fingerprint")
    return value[:8] if is_hash else value


def comparison_title(comparison: Comparison) -> str:
    """Say the verdict in one line."""
    base, candidate = comparison.base.name, comparison.candidate.name
    if not comparison.primary_differences:
        return f"No primary metric can compare {candidate} with {base}"
    return {
        "better": f"{candidate} is better than {base}",
        "worse": f"{candidate} is worse than {base}",
        "mixed": f"{candidate} is better than {base} in part, and worse in part",
        "inconclusive": f"No clear difference between {candidate} and {base}",
    }[comparison.verdict]


def comparison_summary(comparison: Comparison) -> str:
    """Give the verdict's reasons, and what else a team should know before it acts."""
    sentences = [_verdict_reasons(comparison), *verdict_caveats(comparison)]
    if comparison.price_differences:
        sentences.append(price_summary(comparison))
    return " ".join(sentences)


def _verdict_reasons(comparison: Comparison) -> str:
    """Say what the verdict rests on: how each primary metric fared, and on how many cases."""
    if comparison.pairs:
        cases = pluralize(comparison.pairs, "shared case")
    else:
        cases = f"{comparison.base.cases:,} and {comparison.candidate.cases:,} different cases"
    primary = comparison.primary_differences
    if not primary:
        return f"None has a value in both runs, on {cases}."
    if any(_leaves_cases_out(comparison, difference) for difference in primary):
        cases = f"up to {cases}"
    sentences = [
        f"Verdict: {comparison.verdict}, from {pluralize(len(primary), 'primary metric')} "
        f"on {cases}."
    ]
    if comparison.pairs and (comparison.base.later_repeats or comparison.candidate.later_repeats):
        sentences.append("Each case counts once, with the mean of its repeats.")
    if any(difference.units < difference.pairs for difference in primary):
        units = max(difference.units for difference in primary)
        sentences.append(f"A conversation's turns count as one, which leaves {units:,} to test.")
    for verdict, opening in (("better", "Better on"), ("worse", "Worse on")):
        if moves := [_move(comparison, d) for d in primary if d.verdict == verdict]:
            sentences.append(f"{opening} {_first_names(moves)}.")
    if unclear := _primary_names_with(comparison, "inconclusive"):
        sentences.append(f"No clear change on {_first_names(unclear)}.")
    return " ".join(sentences)


def deciding_metrics(comparison: Comparison) -> str:
    """Name the metrics that decided the verdict, each with its difference."""
    changes = [
        f"{difference.metric.name} {signed(difference, difference.delta.difference)}"
        + (f" ({sample_size(difference)})" if _leaves_cases_out(comparison, difference) else "")
        for difference in comparison.primary_differences
        if difference.delta and difference.verdict != "inconclusive"
    ]
    return ", ".join(changes)


def verdict_caveats(comparison: Comparison) -> list[str]:
    """Say what speaks against taking the verdict at its word."""
    sentences = []
    if comparison.rests_on_shared_words:
        sentences.append("This rests on shared words alone, which say little about long answers.")
    others = comparison.other_differences
    # A loss matters whatever the verdict, since it fails the gate.
    worth_naming = ["worse"] if comparison.verdict == "better" else ["worse", "better"]
    changes = [
        f"{verdict} on {_first_names(names)}"
        for verdict in worth_naming
        if (names := _names_with(others, verdict))
    ]
    if changes:
        sentences.append(f"Of the other metrics, {'; '.join(changes)}.")
    ratings = [d for d in comparison.tested if d.metric.name.startswith("human.")]
    has_verdict = comparison.verdict != "inconclusive"
    if has_verdict and ratings and all(rating.verdict == "inconclusive" for rating in ratings):
        sentences.append("People's ratings show no clear difference.")
    return sentences


def others_summary(comparison: Comparison) -> str:
    """Count the quality metrics beside the primary ones, by their verdicts."""
    others = comparison.other_differences
    counts = [
        f"{len(names)} {verdict}"
        for verdict in ("better", "worse", "inconclusive")
        if (names := _names_with(others, verdict))
    ]
    return f"{pluralize(len(others), 'other metric')} of quality: {', '.join(counts)}"


def price_summary(comparison: Comparison) -> str:
    """Say how time, tokens and cost changed, where both runs have some of them."""
    prices = comparison.price_differences
    changed = [d for d in prices if d.verdict != "inconclusive"]
    if not changed:
        return f"No clear change in its price, on {pluralize(len(prices), 'resource metric')}."
    changes = [f"{d.metric.name} {relative_change(d)}" for d in changed]
    return f"The price of the change: {_first_names(changes)}."


def relative_change(difference: MetricDifference) -> str:
    """Format a change as a percentage of the base, or as it is where the base is 0."""
    change = difference.relative_change
    if change is None:
        return signed(difference, difference.delta.difference if difference.delta else None)
    decimals = 0 if abs(change) >= 0.1 else 1
    return f"{change:+,.{decimals}%}".replace("-", "−")


def changed_cases_title(difference: MetricDifference, *, gains: bool) -> str:
    """Count the cases that a metric's list of wins, or of losses, holds."""
    count, direction = (difference.wins, "better") if gains else (difference.losses, "worse")
    cases = pluralize(difference.pairs, "case")
    return f"{count:,} of {cases} got {direction} on {difference.metric.name}"


def _leaves_cases_out(comparison: Comparison, difference: MetricDifference) -> bool:
    """Whether a metric was compared on only some of the cases that the runs share."""
    return difference.pairs < comparison.pairs


def _primary_names_with(comparison: Comparison, verdict: str) -> list[str]:
    """The primary metrics that have a verdict, with the pairs of any that leaves cases out."""
    return [
        f"{d.metric.name} ({sample_size(d)})" if _leaves_cases_out(comparison, d) else d.metric.name
        for d in comparison.primary_differences
        if d.verdict == verdict
    ]


def _move(comparison: Comparison, difference: MetricDifference) -> str:
    assert difference.delta
    metric, delta = difference.metric, difference.delta
    before, after = format_apart(delta.base, delta.candidate, metric)
    pairs = f", on {sample_size(difference)}" if _leaves_cases_out(comparison, difference) else ""
    return f"{metric.name} (from {before} to {after}{pairs})"


def _names_with(differences: Sequence[MetricDifference], verdict: str) -> list[str]:
    return [difference.metric.name for difference in differences if difference.verdict == verdict]


def _first_names(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_MAX_NAMES])
    return shown if len(names) <= _MAX_NAMES else f"{shown} and {len(names) - _MAX_NAMES} more"


def comparison_warnings(comparison: Comparison) -> list[str]:
    """Word each reason to doubt a comparison."""
    return [_comparison_warning(comparison, warning) for warning in comparison.warnings]


def banners(comparison: Comparison) -> list[str]:
    """Word the warnings that bear on the verdict, which a page shows at its top."""
    warnings = filter(comparison.concerns_the_verdict, comparison.warnings)
    return [_comparison_warning(comparison, warning) for warning in warnings]


def footnotes(comparison: Comparison) -> list[str]:
    """Word the warnings about the other metrics, which a page shows beside those."""
    warnings = filterfalse(comparison.concerns_the_verdict, comparison.warnings)
    return [_comparison_warning(comparison, warning) for warning in warnings]


def _comparison_warning(comparison: Comparison, warning: ComparisonWarning) -> str:
    base, candidate, pairs = comparison.base, comparison.candidate, comparison.pairs
    only_in_base, only_in_candidate = base.distinct_cases - pairs, candidate.distinct_cases - pairs
    match warning.kind:
        case ComparisonWarningKind.UNPAIRED:
            return (
                "The questions differ too, so a difference may lie in them and not in the system. "
                "`ragjury drift` tells whether they have changed."
            )
        case ComparisonWarningKind.DIFFERENT_CASES:
            return (
                f"The runs cover different cases: {pairs:,} are in both, {only_in_base:,} "
                f"only in {base.name} and {only_in_candidate:,} only in {candidate.name}."
            )
        case ComparisonWarningKind.DIFFERENT_DATASET_VERSIONS:
            return (
                "The runs were scored against different dataset versions: "
                f"{base.dataset}@{base.dataset_version} and "
                f"{candidate.dataset}@{candidate.dataset_version}."
            )
        case ComparisonWarningKind.DIFFERENT_METRIC_SETTINGS:
            return (
                f"The metric version or settings of {format_list(warning.names)} differ between "
                "the runs, so a difference may not be the system's. "
                "`ragjury score RUN --metrics ...` scores a run again."
            )
        case ComparisonWarningKind.METRICS_OF_ONE_RUN:
            return f"Only {warning.run} has {format_list(warning.names, _MAX_NAMES)}."
        case ComparisonWarningKind.PRIMARY_LEFT_OUT:
            return (
                f"The verdict leaves out the primary {format_list(warning.names)}, "
                f"which {warning.run} has no value of."
            )
        case ComparisonWarningKind.PENDING_SCORES:
            return f"{warning.run} is not fully scored on {format_list(warning.names, _MAX_NAMES)}."
        case ComparisonWarningKind.NON_RANDOM_LABELS:
            return "Some rated cases were picked, not drawn at random, so ratings may mislead."
        case ComparisonWarningKind.ONE_SIDED_LABELS:
            return (
                f"{format_list(warning.names, _MAX_NAMES)} is not tested here, as the changed and "
                "the unchanged answers are not labelled alike. People's verdict allows for that."
            )
        case ComparisonWarningKind.DOUBTFUL_DIRECTION:
            return (
                f"A higher {format_list(warning.names)} counts as better. If it is not, list it in "
                "ragjury.toml under [evaluators.imported] lower_is_better, and score the runs "
                "again."
            )
        case ComparisonWarningKind.OPPOSITE_DIRECTIONS:
            return (
                f"The runs count {format_list(warning.names)} in opposite directions. If lower is "
                "better in both, list it in ragjury.toml under [evaluators.imported] "
                "lower_is_better, and score them again. If the tool has reversed its scale, the "
                "values cannot be compared."
            )
        case ComparisonWarningKind.REWORDED:
            return f"The runs ask different questions under the ids {format_list(warning.names)}."
        case ComparisonWarningKind.PAIRED_BY_QUESTION:
            return "The runs have no case id in common, so they are paired by their questions."
        case ComparisonWarningKind.UNMATCHED_VALUES:
            return (
                f"Some cases have a value of {format_list(warning.names, _MAX_NAMES)} in one run "
                "only, and are left out."
            )


def verdict_document(comparison: Comparison) -> dict[str, Any]:
    """Build the keys of a comparison's JSON that give its verdict."""
    return {
        "primary": comparison.primary,
        "verdict": comparison.verdict,
        "summary": f"{comparison_title(comparison)}. {comparison_summary(comparison)}",
    }


def comparison_document(comparison: Comparison) -> dict[str, Any]:
    """Build the JSON of `ragjury compare`."""

    def documents(differences: Mapping[str, MetricDifference]) -> dict[str, Any]:
        return {name: difference_document(difference) for name, difference in differences.items()}

    return {
        "base": comparison.base.name,
        "candidate": comparison.candidate.name,
        "pairs": comparison.pairs,
        **verdict_document(comparison),
        "metrics": documents(comparison.metrics),
        "slices": {
            tag: {value: {"metrics": documents(in_slice)} for value, in_slice in slices.items()}
            for tag, slices in comparison.slices.items()
        },
        "changes": [change._asdict() for change in comparison.changes],
        "warnings": comparison_warnings(comparison),
    }


def comparison_tables(comparison: Comparison) -> Iterator[RenderableType]:
    """Build the terminal output of `ragjury compare`."""
    if comparison.changes:
        headers = ["What differs", comparison.base.name, comparison.candidate.name]
        rows = (
            [setting_name(change), *(setting_value(change, value) for value in change[1:])]
            for change in comparison.changes
        )
        yield table(headers, [], rows)
    else:
        yield plain(NOTHING_DIFFERS)
    yield plain(comparison_title(comparison), "bold")
    yield plain(comparison_summary(comparison))
    yield from note_lines(comparison_warnings(comparison), "Warning")

    primary = comparison.primary_differences
    if primary:
        yield _differences_table("Primary metric", primary)
    for difference in primary:
        if difference.verdict == "inconclusive":
            yield plain(difference_summary(difference))
    if comparison.other_differences:
        yield plain(f"\n{others_summary(comparison)}", "bold")
        yield _differences_table("Metric", comparison.other_differences)
    if comparison.price_differences:
        yield plain("\nThe price of the change, which is no part of the verdict", "bold")
        yield _differences_table("Metric", comparison.price_differences)
    if untested := [name for name, d in comparison.metrics.items() if d.delta is None]:
        yield plain(f"No case has a value in both runs of {format_list(untested)}.")

    for tag, slices in comparison.slices.items():
        names = dict.fromkeys([*comparison.primary, *comparison.metrics])
        cells = [
            [name, value, *_difference_cells(in_slice[name])]
            for name in names
            for value, in_slice in slices.items()
            if name in comparison.primary or in_slice[name].verdict != "inconclusive"
        ]
        yield plain(f"\nBy {tag} (the primary metrics and every verdict; --json has all)", "bold")
        yield table(["Metric", tag], _DIFFERENCE_COLUMNS, cells)


def _differences_table(header: str, differences: Sequence[MetricDifference]) -> RenderableType:
    rows = ([difference.metric.name, *_difference_cells(difference)] for difference in differences)
    return table([header], _DIFFERENCE_COLUMNS, rows)


def _difference_cells(difference: MetricDifference) -> list[str]:
    delta = difference.delta
    if delta is None:
        return ["–"] * (len(_DIFFERENCE_COLUMNS) - 1) + ["no pairs"]
    record = f"{difference.wins:,}/{difference.ties:,}/{difference.losses:,}"
    return [
        format_value(delta.base, difference.metric),
        format_value(delta.candidate, difference.metric),
        signed(difference, delta.difference),
        difference_interval(difference),
        "unpaired" if difference.unpaired_sizes else record,
        p_value(difference),
        difference.verdict,
    ]


# The leaderboard


def leaderboard_heading(
    leaderboard: Leaderboard, metric: str, top_two: Comparison | None
) -> tuple[str, str]:
    """Say which run is best: a title, and the sentences below it.

    `top_two` compares the first run with the second, and its verdict is the title.
    """
    (leader, best), *others = leaderboard.ranked(metric)
    left_out = leaderboard.left_out(metric)
    count = len(leaderboard.runs) - len(left_out)
    runs = f"{pluralize(count, 'system' if left_out else 'run')} on {leader.dataset}"
    if top_two is None or not top_two.primary_differences:
        value = format_value(best.aggregate.value, best.metric)
        if top_two:
            reason = "There is no verdict, since it shares no primary metric with the next."
        elif others:
            reason = "It cannot be compared with the next."
        else:
            reason = "No other has this metric."
        return f"{leader.name} scores {value} on {metric}", f"{runs}. {reason}"
    scope = f"Of the {runs}, these two rank highest on {metric}." if others[1:] else f"{runs}."
    return comparison_title(top_two), f"{scope} {comparison_summary(top_two)}"


def why_no_trend(leaderboard: Leaderboard) -> str:
    """Say why no primary metric of the leaderboard's run has a value in two runs."""
    others = len(leaderboard.runs) - 1
    if not others:
        return "Evaluate another run on the same questions to see a trend."
    peers = f"{pluralize(others, 'other run')} on {leaderboard.runs[0].dataset}"
    if names := leaderboard.primary.names:
        reason = f"No two runs have a value of {format_list(names)}, which this run leads with"
    else:
        reason = "This run has no primary metric"
    return f"{reason}, so there is no trend. The Runs page shows it beside the {peers}."


def leaderboard_warnings(leaderboard: Leaderboard) -> list[str]:
    """Word each reason why a leaderboard's runs may not be comparable."""
    return [_leaderboard_warning(warning) for warning in leaderboard.warnings()]


def _leaderboard_warning(warning: LeaderboardWarning) -> str:
    names = format_list(warning.names)
    match warning.kind:
        case LeaderboardWarningKind.DIFFERENT_DATASET_VERSIONS:
            return "These runs were scored against different versions of the golden set."
        case LeaderboardWarningKind.DIFFERENT_CASE_COUNTS:
            return "These runs cover different numbers of cases."
        case LeaderboardWarningKind.DIFFERENT_METRIC_SETTINGS:
            return f"The version or settings of {names} differ between these runs."
        case LeaderboardWarningKind.ANSWERS_EQUAL_REFERENCES:
            return (
                f"The answers of {names} equal the references. If they were copied from there, "
                "metrics that compare the two say nothing."
            )
        case LeaderboardWarningKind.PENDING_SCORES:
            return f"Scoring is unfinished for {names}; see the Scoring page."
