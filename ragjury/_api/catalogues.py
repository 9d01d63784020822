"""`ragjury.metrics`, `ragjury.mappings` and `ragjury.judges`: what can be asked for by name."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from ragjury._api.project import Group, Project
from ragjury._api.results.runs import MappingList, MetricList
from ragjury._core.settings import load_settings
from ragjury._features.mappings import delete_mapping, list_mappings
from ragjury._features.scoring import list_all_metrics
from ragjury._records.llm import Usage
from ragjury._render.console import Document, table
from ragjury._render.preview import mappings_table, mappings_to_dict


class Metrics(Group):
    """The functions on the metrics that can be asked for."""

    def list(self) -> MetricList:
        """List the metrics, what each measures and which columns it requires."""
        # This needs no database, so none is opened or created for it.
        is_of_project = isinstance(self._database, Project)
        known = list_all_metrics(self._workspace.settings if is_of_project else load_settings())
        by_name = {bound.name: {"family": bound.family, **asdict(bound.metric)} for bound in known}
        rows = (
            [b.name, b.metric.stage, b.family, b.metric.description, ", ".join(b.metric.requires)]
            for b in known
        )
        shown = table(["Metric", "Stage", "Family", "Meaning", "Needs"], [], rows)
        return MetricList(Document({"metrics": by_name}, [shown]))


class Mappings(Group):
    """The functions on saved column mappings. `save_mapping=` saves one."""

    def list(self) -> MappingList:
        """List the saved mappings."""
        saved = list_mappings(self._workspace)
        return MappingList(Document(mappings_to_dict(saved), [mappings_table(saved)]))

    def delete(self, name: str) -> MappingList:
        """Delete a saved mapping, and list the others."""
        delete_mapping(self._workspace, name)
        return self.list()


class _Estimated(BaseException):
    """Carries an estimate out of the work, which it ends. No handler of errors may catch it."""


class Judges(Group):
    """The functions on the judge."""

    def estimate(self, function: Callable[..., object], *arguments: Any, **options: Any) -> Usage:
        """Estimate what a call would take from the judge, in place of making it.

        It makes one trial call to the judge, and stores no score.

        Args:
            function: `evaluate`, `run`, `generate`, or a run's `score` or `rescore`. `run` must
                ask its target first, and keeps the answers for the real call.
            arguments: The arguments to call it with, and likewise `options`.
        """

        def stop(usage: Usage, _warnings: Sequence[str]) -> None:
            raise _Estimated(usage)

        try:
            function(*arguments, **options, confirm=stop)
        except _Estimated as estimated:
            usage: Usage = estimated.args[0]
            return usage
        return Usage()


metrics = Metrics()
mappings = Mappings()
judges = Judges()
