"""Putting a golden set to a live system, and storing what it answers as a run."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.datasets import load_golden, name_from_source
from ragjury._features.results import tag_named
from ragjury._features.runs import create
from ragjury._features.runs.collect import OutputCollector, Target
from ragjury._features.scoring import ScoringOptions, ScoringPlan, for_columns, score_run
from ragjury._formatting import format_list
from ragjury._readers.column_mapping import ColumnMap
from ragjury._readers.corpus import read_corpus
from ragjury._readers.documents import validated
from ragjury._readers.files import is_file
from ragjury._readers.golden_files import GoldenSet, GoldenSource, parts_of
from ragjury._records.case import GOLDEN_FIELDS, OUTPUT_FIELDS, Case, columns_of, slices_of
from ragjury._records.job import ProgressCallback
from ragjury._records.run import RunInfo
from ragjury._targets import functions, http, perturbations
from ragjury._targets.settings import TargetSettings


def find_target(workspace: Workspace, reference: Any, options: Mapping[str, Any]) -> Target:
    """`options` override the target's own settings, where they are given."""
    known, name = workspace.settings.targets, ""
    if isinstance(reference, Mapping):
        described = dict(reference)
    elif isinstance(reference, str) and reference in known:
        name, described = (
            reference,
            {f.name: getattr(known[reference], f.name) for f in fields(TargetSettings)},
        )
    elif isinstance(reference, str) and "://" in reference:
        described = {"url": reference}
    elif isinstance(reference, str) and ":" not in reference and reference != "demo":
        raise not_found_error(
            "target", reference, known, "Give module:function, a URL or a name from ragjury.toml."
        )
    else:
        described = {"function": reference}
    for key, value in options.items():
        if value is not None and value != {}:
            is_added = key in ("parameters", "headers", "response")
            described[key] = {**described.get(key, {}), **value} if is_added else value
    target = Target(name, validated(described, TargetSettings, "The target"))
    usual = re.split(r"[:/]", target.label.partition("://")[2] or target.label)
    return replace(
        target, name=name or name_from_source(usual[0 if target.settings.url else -1] + ".x", "run")
    )


def run_live(
    workspace: Workspace,
    golden: GoldenSource,
    target: Target,
    *,
    name: str | None = None,
    corpus: str | os.PathLike[str] | Mapping[str, str] | None = None,
    robustness: bool = False,
    fresh: bool = False,
    mask_pii: bool = False,
    study: str | None = None,
    order: ScoringOptions | None = None,
    columns: Sequence[tuple[str, str]] = (),
    by: Sequence[str] = (),
    progress: ProgressCallback | None = None,
) -> tuple[RunInfo, list[str]]:
    """What can be checked is checked before the first question is put."""
    gold, version_id = load_golden(workspace, golden, chosen := ColumnMap(list(columns)))
    chosen.require_all_used()
    if unasked := [case["id"] for case in gold.cases if not case.get("question")]:
        raise InputError(f"{gold.name} has no question to put for {format_list(unasked)}.")
    with workspace.read("manage") as tx:
        create.free_run_name(tx, name, target.name)
    cases = [Case(**case) for case in gold.cases]
    for tag in by:
        tag_named(tag, ["model", *{tag for case in cases for tag, _ in slices_of(case)}])
    likely = {
        *GOLDEN_FIELDS,
        *OUTPUT_FIELDS,
        "predicted_tool",
        *(c for case in cases for c in columns_of(case)),
    }
    for_columns(workspace, likely, order or ScoringOptions())

    thing = load_target(target)
    documents = corpus_for(target, thing, corpus, golden, gold)
    asking = OutputCollector(workspace, gold, target, thing, documents, fresh, progress, mask_pii)
    varied = [
        *perturbations.OF_QUESTIONS,
        *(perturbations.OF_CORPORA if documents else ()),
    ] * robustness
    # All are asked before any is stored, so that one command resumes them all.
    drafts = {variation: asking.draft(variation, name) for variation in ["", *varied]}

    def store(
        variation: str, run_name: str | None, default: str, **more: Any
    ) -> tuple[RunInfo, list[str]]:
        draft = drafts[variation]
        draft = replace(
            draft,
            name=default,
            dataset=name_from_source(parts_of(golden)[0], "golden"),
            version_id=version_id,
            provenance=draft.provenance | more,
        )
        draft = create.masked_draft(draft) if mask_pii else draft
        # With variations, all are stored before any is scored, so that a crash strands no answers.
        how: dict[str, Any] = {"choice": ScoringPlan([])} if varied else {"order": order}
        return create.store_and_score(workspace, draft, name=run_name, progress=progress, **how)

    clean, notes = store("", name, target.name, **({"study": study} if study else {}))
    others = [store(v, None, f"{clean.name[:80]}~{v}", clean_run=clean.id)[0] for v in varied]
    for stored in [clean, *others] if varied else ():
        notes += score_run(workspace, stored, order or ScoringOptions(), progress)
    if robustness and not documents:
        notes.append("The target was given no corpus, so only the questions were varied.")
    return clean, asking.notes + notes


def load_target(target: Target) -> Any:
    return None if target.settings.url else functions.load(target.settings.function)


def corpus_for(
    target: Target, thing: Any, given: Any, golden: GoldenSource, gold: GoldenSet
) -> Mapping[str, str] | None:
    given, settings = given or target.settings.corpus, target.settings
    is_taken = http.takes_corpus(settings) if thing is None else functions.takes_corpus(thing)
    if given and not is_taken:
        raise InputError("The target takes no corpus. Give it a parameter named corpus.")
    if given:
        return given if isinstance(given, Mapping) else read_corpus(given)
    if not is_taken:
        return None
    if isinstance(first := parts_of(golden)[0], str | os.PathLike) and is_file(
        f"{first}/corpus.jsonl"
    ):
        return read_corpus(first)  # a BEIR folder
    return {doc: text for sheet in gold.sheets for doc, text in sheet.table.corpus.items()} or None
