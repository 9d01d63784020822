"""`ragjury.judges`: named judges, and bringing them to agree with a team's labels."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ragjury._api.arguments import Confirm, confirm_usage, whole_number
from ragjury._api.progress import shown_progress
from ragjury._api.project import Group
from ragjury._api.results.judges import (
    Disagreements,
    JudgeBias,
    JudgeDiff,
    JudgeList,
    JudgeReport,
    Lesson,
    Preference,
)
from ragjury._api.run import Run, look_up, workspace_of
from ragjury._features import judges as workbench
from ragjury._features.judges import Part, Spending
from ragjury._features.results import load_cases
from ragjury._records.job import ProgressCallback
from ragjury._records.judge import NamedJudge
from ragjury._records.llm import Usage
from ragjury._render import judge_documents as documents
from ragjury._render.judges import work_note


class _Estimated(BaseException):
    """Carries an estimate out of the work, which it ends. No handler of errors may catch it."""


class Judges(Group):
    """The functions on judges.

    `version` is the number of a version, and by default the one in force. The functions that call
    the judge take `budget`, `confirm` and `progress` as `evaluate` does.
    """

    def create(
        self,
        name: str,
        *,
        queue: str | None = None,
        rubric: str | None = None,
        criterion: str | None = None,
        instructions: str | None = None,
        model: str | None = None,
    ) -> JudgeReport:
        """Make a judge, which scores runs as the metric `judge.NAME`.

        Args:
            queue: The queue whose labels measure it. Without labels, name a `rubric` instead.
            criterion: Which of the rubric's criteria it answers. The default is the only one, or
                the one that has the judge's name.
            instructions: The default is the rubric's guidelines.
            model: The default is the connected judge's model.
        """
        judge = workbench.create_judge(
            self._workspace,
            name,
            queue=queue,
            rubric=rubric,
            criterion=criterion,
            instructions=instructions,
            model=model,
        )
        return self._report(judge)

    def show(self, name: str, version: int | None = None) -> JudgeReport:
        """Show a version, and what has been measured of it. This calls no model."""
        return self._report(workbench.find_judge(self._workspace, name), version)

    def edit(
        self,
        name: str,
        *,
        version: int | None = None,
        question: str | None = None,
        instructions: str | None = None,
        model: str | None = None,
        without_examples: Iterable[int] = (),
        queue: str | None = None,
    ) -> JudgeReport:
        """Put a changed copy of a version in force, as the next version.

        Args:
            question: The criterion's question, as the judge is asked it.
            without_examples: The items that are to be examples no longer.
            queue: Another queue with the same criterion, to measure the judge from now on.
        """
        judge = workbench.edit_judge(
            self._workspace,
            name,
            parent=version,
            question=question,
            instructions=instructions,
            model=model,
            without_examples=[whole_number("An item", item) for item in without_examples],
            queue=queue,
        )
        return self._report(judge)

    def restore(self, name: str, version: int) -> JudgeReport:
        """Put a version in force: an earlier one, or one that `learn` has proposed."""
        return self._report(workbench.restore_version(self._workspace, name, version))

    def diff(self, name: str, base: int, candidate: int) -> JudgeDiff:
        """Compare two versions: their texts, and their stored verdicts on the test part."""
        workspace = self._workspace
        judge = workbench.find_judge(workspace, name)
        first, second = judge.version(base), judge.version(candidate)
        comparison = None
        if judge.queue:
            labels = workbench.load_labels(workspace, judge)
            comparison = workbench.compare_versions(
                workspace, judge, labels, first.number, second.number
            )
        return JudgeDiff(documents.diff_document(judge, first, second, comparison))

    def delete(self, name: str) -> JudgeList:
        """Delete a judge that has scored no run, and list the others. No label is touched."""
        workbench.delete_judge(self._workspace, name)
        remaining = workbench.list_judges(self._workspace)
        return JudgeList(documents.list_document(remaining, f"Deleted {name}."))

    def measure(
        self,
        name: str,
        version: int | None = None,
        *,
        test: bool = False,
        budget: float | None = None,
        confirm: Confirm | None = None,
        progress: ProgressCallback | None = None,
    ) -> JudgeReport:
        """Have a version judge the development part, or with `test` the test part.

        Each measurement on the test part is counted as a look at it.
        """
        judge = workbench.find_judge(self._workspace, name)
        part = Part.TEST if test else Part.DEVELOPMENT
        with _spending(judge, budget, confirm, progress) as spending:
            spent = workbench.measure_version(self._workspace, judge, version, part, spending)
        report = workbench.judge_report(self._workspace, judge, version)
        return JudgeReport(documents.report_document(report, work_note(spent), usage=spent.usage))

    def disagreements(self, name: str, version: int | None = None) -> Disagreements:
        """List where a version differs from the development part, once it is measured on that."""
        workspace = self._workspace
        judge = workbench.find_judge(workspace, name)
        labels = workbench.load_labels(workspace, judge)
        chosen = judge.version(version)
        found, judged = workbench.disagreements(workspace, judge, chosen, labels)
        return Disagreements(documents.disagreements_document(judge, chosen, found, judged))

    def add_example(self, name: str, item: int, version: int | None = None) -> JudgeReport:
        """Put a copy of a version in force, with an item of the development part as an example."""
        return self._report(
            workbench.add_example(self._workspace, name, whole_number("item", item), version)
        )

    def dispute(self, name: str, item: int, *, undo: bool = False) -> JudgeReport:
        """Send the label of an item of the development part for adjudication, or undo that."""
        judge = workbench.find_judge(self._workspace, name)
        workbench.send_for_adjudication(
            self._workspace, judge, whole_number("item", item), undo=undo
        )
        state = "no longer waits" if undo else "waits"
        return self._report(judge, None, f"Item {item} {state} for adjudication.")

    def learn(
        self,
        name: str,
        version: int | None = None,
        *,
        rounds: int = 3,
        budget: float | None = None,
        confirm: Confirm | None = None,
        progress: ProgressCallback | None = None,
    ) -> Lesson:
        """Propose a better version from the development part, and test it on the test part.

        The new version is stored, but only `restore` puts it in force.

        Args:
            rounds: How often the instructions are rewritten, at most.
        """
        judge = workbench.find_judge(self._workspace, name)
        with _spending(judge, budget, confirm, progress) as spending:
            lesson = workbench.learn(
                self._workspace, judge, version, spending, whole_number("rounds", rounds)
            )
        return Lesson(documents.lesson_document(lesson))

    def bias(
        self,
        name: str,
        version: int | None = None,
        *,
        budget: float | None = None,
        confirm: Confirm | None = None,
        progress: ProgressCallback | None = None,
    ) -> JudgeBias:
        """Check a version for a bias towards length or position, and for consistency."""
        workspace = self._workspace
        judge = workbench.find_judge(workspace, name)
        with _spending(judge, budget, confirm, progress) as spending:
            spent = workbench.check_bias(workspace, judge, version, spending)
        labels = workbench.load_labels(workspace, judge)
        bias = workbench.stored_bias(workspace, judge, judge.version(version), labels)
        return JudgeBias(documents.bias_document(bias, spent.usage, work_note(spent)))

    def pairwise(
        self,
        base: Run | str,
        candidate: Run | str,
        *,
        name: str | None = None,
        version: int | None = None,
        sample: int | None = None,
        budget: float | None = None,
        confirm: Confirm | None = None,
        progress: ProgressCallback | None = None,
    ) -> Preference:
        """Have a judge compare two runs' answers in both orders, for the candidate's win rate.

        Args:
            name: A judge of pairs. The default is the only one, which is made if there is none.
            sample: Compare only so many random cases.
        """
        workspace = workspace_of(self._database, base, candidate)
        pair = look_up(workspace, base), look_up(workspace, candidate)
        size = None if sample is None else whole_number("sample", sample)
        with (
            workbench.pairwise_judge(workspace, name) as judge,
            _spending(judge, budget, confirm, progress) as spending,
        ):
            spent = workbench.judge_two_runs(workspace, judge, version, pair, size, spending)
        chosen = judge.version(version)
        preference = workbench.stored_preference(workspace, judge, chosen, *pair)
        cases = load_cases(workspace, [item.output_ids[0] for item in preference.verdicts])
        check = workbench.version_check(workspace, judge.name, chosen.number)
        return Preference(
            documents.preference_document(preference, cases, check, spent.usage, work_note(spent))
        )

    def estimate(self, function: Callable[..., object], *arguments: Any, **options: Any) -> Usage:
        """Estimate what a call would take from the judge, in place of making it.

        For a scoring it makes one trial call to the judge, and stores no score.

        Args:
            function: Any that takes `confirm`, such as `evaluate`, `tune` or `judges.learn`. `run`
                must ask its target first, and keeps the answers for the real call.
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

    def list(self) -> JudgeList:
        """List the named judges."""
        return JudgeList(documents.list_document(workbench.list_judges(self._workspace)))

    def _report(self, judge: NamedJudge, version: int | None = None, *notes: str) -> JudgeReport:
        report = workbench.judge_report(self._workspace, judge, version)
        return JudgeReport(documents.report_document(report, *notes))


@contextmanager
def _spending(
    judge: NamedJudge,
    budget: float | None,
    confirm: Confirm | None,
    progress: ProgressCallback | None,
) -> Iterator[Spending]:
    with shown_progress(progress, f"Asking {judge.name}") as report:
        yield Spending(budget, confirm_usage(confirm), report)


judges = Judges()
