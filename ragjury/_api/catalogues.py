"""`ragjury.metrics` and `ragjury.mappings`: what can be asked for by name."""

from dataclasses import asdict

from ragjury._api.project import Group, Project
from ragjury._api.results.runs import MappingList, MetricList
from ragjury._core.settings import load_settings
from ragjury._features.mappings import delete_mapping, list_mappings
from ragjury._features.scoring import list_all_metrics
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


metrics = Metrics()
mappings = Mappings()
