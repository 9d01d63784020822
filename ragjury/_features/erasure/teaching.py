"""Erasing what was learned from labels: judges' examples and quotes, themes' names, blends' ids."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace

from ragjury._features.blends import Definition as BlendDefinition
from ragjury._features.comments import as_quote, theme_name
from ragjury._features.scoring import BoundMetric, VersionedJudge
from ragjury._records.case import erased_id
from ragjury._records.judge import JudgeVersion, NamedJudge
from ragjury._records.names import numbered
from ragjury._store import judges, scores
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.erasure import golden, judging
from ragjury._store.erasure.reviews import Remark, is_still_written
from ragjury._store.review import blends, queues, themes

_ERASED_THEME = "Named after an erased comment"


def _cleaned_versions(
    tx: Transaction, item_ids: Collection[int], remarks: Sequence[Remark]
) -> Iterator[tuple[NamedJudge, JudgeVersion]]:
    """Each version that holds text of these items or remarks, as it is without that."""
    quotes = {as_quote(remark.text) for remark in remarks}
    for judge in judges.list_judges(tx) if item_ids else ():
        for version in judge.versions:
            before = version.definition
            lines = [line for line in before.instructions.split("\n") if line not in quotes]
            examples = tuple(each for each in before.examples if each.item not in item_ids)
            after = replace(before, instructions="\n".join(lines), examples=examples)
            if after != before:
                yield judge, replace(version, definition=after)


def taught_judges(
    tx: Transaction, item_ids: Collection[int], remarks: Sequence[Remark]
) -> list[str]:
    """The names of the judges that have one of these items as an example, or quote a remark."""
    return sorted({judge.name for judge, _ in _cleaned_versions(tx, item_ids, remarks)})


def quoting_rubrics(tx: Transaction, remarks: Sequence[Remark]) -> list[str]:
    """The names of the rubrics with a criterion that quotes a theme named after one of the remarks.

    These stay as they are, since labels mean what their criterion asked.
    """
    names = {theme_name(remark.text) for remark in remarks}
    return [
        name
        for name, versions in queues.rubric_versions(tx).items()
        if any(
            criterion.question.partition("“")[2].rpartition("”")[0] in names
            for rubric in versions
            for criterion in rubric.criteria
        )
    ]


def erase_from_judges(
    tx: Transaction, item_ids: Collection[int], remarks: Sequence[Remark]
) -> None:
    """Take the examples and the quotes out of every version. The judges' lock must be held."""
    for judge, version in list(_cleaned_versions(tx, item_ids, remarks)):
        judging.replace_definition(tx, version.id, version.definition)
        _erase_from_scored_runs(tx, judge, version)


def _erase_from_scored_runs(tx: Transaction, judge: NamedJudge, version: JudgeVersion) -> None:
    """A run keeps a copy of the version that scored it.

    Its fingerprint follows, or a stream would stop at what looks like another judge.
    """
    evaluator = VersionedJudge.defined_by(judge, version.definition, version.number)
    for run_id in judging.runs_scored_by(tx, judge.name, version.number):
        settings = scores.settings_of(tx, run_id)
        for stored in scores.list_metrics(tx, run_id):
            if stored.judge_version == (judge.name, version.number):
                planned = {
                    "judge_model": settings[stored.name].get("judge_model"),
                    "basis": evaluator.basis(stored.name),
                }
                bound = BoundMetric(stored.metric, evaluator, planned)
                judging.replace_settings(tx, stored.id, bound.settings, bound.fingerprint)


def erase_from_blends(tx: Transaction, keys: Collection[str]) -> None:
    """Have blends know cases, erased by now, by their new ids, so that those keep their folds."""
    for stored in blends.versions(tx):
        before = BlendDefinition.from_json(stored.definition)
        folds = before.fold_by_id
        if erased := {key for key in keys if key in folds}:
            gone = erased - {case["id"] for case in golden.with_keys(tx, erased).values()}
            kept = {key: fold for key, fold in folds.items() if key not in gone}
            renamed = {erased_id(key): folds[key] for key in erased}
            after = replace(before, fold_by_id=kept | renamed, original_digest=before.digest)
            judging.replace_blend(tx, stored.name, stored.version, asdict(after))


def erase_from_themes(tx: Transaction, remarks: Sequence[Remark]) -> None:
    """Take remarks, which are erased by now, out of their themes and out of the themes' names."""
    if not remarks:
        return
    advisory_lock(tx, LockName.THEMES)
    themes.unplace(tx, [remark.key for remark in remarks])
    themes.remove_empty(tx)
    texts_by_name = defaultdict(set)
    for remark in remarks:
        texts_by_name[theme_name(remark.text).casefold()].add(remark.text)
    every_theme = themes.list_themes(tx)
    taken = {theme.name.casefold() for theme in every_theme}
    free_names = (name for name in numbered(_ERASED_THEME) if name.casefold() not in taken)
    for theme in every_theme:
        texts = texts_by_name.get(theme.name.casefold())
        # Words that were also written about something else are not this record's alone.
        if texts and not is_still_written(tx, texts):
            themes.save(tx, replace(theme, name=next(free_names)))
