"""Generated code, by its test outcomes and its likeness to a reference. Nothing is executed."""

import ast
import logging
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from math import comb
from textwrap import dedent
from typing import Any, Literal, Self

from ragjury import Case, Evaluator, Metric, Score

DESCRIPTIONS = {
    "pass": "The chance that {k} drawn from the samples include one that passes all its tests.",
    "pass_ratio": "The expected share of tests passed by the best of {k} drawn from the samples.",
}
_FENCED = re.compile(r"```[^\n`]*\n(.*?)```", re.DOTALL)


def _metric(name: str, description: str, requires: tuple[str, ...], headline: bool) -> Metric:
    return Metric(
        name,
        description,
        requires,
        headline=headline,
        role="correctness",
        priority=-100,
        pass_mark=None,
        monitored=False,
    )


@dataclass(frozen=True)
class Passing(Evaluator):
    """`test_results` holds a list of booleans for each sample. Both metrics average over every way
    to draw k of them, which is unbiased; a case with fewer is skipped."""

    default = False
    k: tuple[int, ...] = field(default=(1, 5, 10), compare=False)

    def __post_init__(self) -> None:
        if any(k < 1 for k in self.k):
            raise ValueError("every k must be at least 1")

    def metrics(self, columns: Collection[str]) -> Iterator[Metric]:
        for kind, description in DESCRIPTIONS.items():
            for k in sorted(set(self.k)):
                name = f"{kind}@{k}"
                yield _metric(
                    name, description.format(k=k), ("test_results",), headline=name == "pass@1"
                )

    def with_metric(self, name: str) -> Self:
        match = re.fullmatch(r"pass(?:_ratio)?@([1-9][0-9]{0,8})", name)
        return replace(self, k=(*self.k, int(match[1]))) if match else self

    def score(self, case: Case) -> dict[str, Score]:
        try:
            shares = sorted(map(_share_passed, case.test_results or ()))
        except ValueError as error:
            return {metric.name: Score.error(str(error)) for metric in self.metrics(())}
        reason = f"{shares.count(1)} of {len(shares)} samples pass all their tests."
        too_few = Score.skipped(f"The case has too few samples: {len(shares)}.")
        passes_all = [float(share == 1) for share in shares]
        scores = {}
        for kind, values in (("pass", passes_all), ("pass_ratio", shares)):
            for k in self.k:
                if k <= len(shares):
                    scores[f"{kind}@{k}"] = Score(_expected_best(k, values), reason)
                else:
                    scores[f"{kind}@{k}"] = too_few
        return scores


def _share_passed(sample: Any) -> float:
    outcomes = sample if isinstance(sample, list) else [sample]
    if not outcomes or any(outcome not in (True, False) for outcome in outcomes):
        raise ValueError(f"A sample's tests must be true or false, not {str(sample)[:60]}.")
    return float(sum(outcomes) / len(outcomes))


def _expected_best(k: int, ascending: list[float]) -> float:
    """The expected maximum of k values that are drawn without replacement."""
    # A value is the best of a draw when the other k - 1 come from those before it.
    draws = comb(len(ascending), k)
    return sum(comb(before, k - 1) / draws * value for before, value in enumerate(ascending))


@dataclass(frozen=True)
class CodeBleu(Evaluator):
    """`codebleu` comes from the library of that name, in the `code` extra. It reads fenced blocks,
    if a text has any. A `language` other than Python needs its tree-sitter package too. The library
    counts a data-flow match of 0 as 1, so that even unrelated text gets 0.25."""

    default = False
    language: Literal[
        "python", "java", "javascript", "c_sharp", "php", "c", "cpp", "go", "ruby", "rust"
    ] = "python"

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "Likeness to reference code in words, keywords, syntax and data flow."
        return [_metric("codebleu", description, ("reference", "answer"), headline=False)]

    def score_failure(self, name: str, case: Case) -> Score | None:
        return None if self._references(case) else self.score(case)[name]

    def score(self, case: Case) -> dict[str, Score]:
        if not (references := self._references(case)):
            return {"codebleu": Score.skipped(f"The reference is not {self.language} code.")}
        if not (answer := _code(case.answer or "")).strip():
            return {"codebleu": Score(0.0, "The answer is empty.")}
        # The library warns, on the root logger, of every reference without a data flow.
        logging.disable(logging.WARNING)
        try:
            from codebleu import calc_codebleu

            result = calc_codebleu([references], [answer], self.language)
        except ImportError as error:
            return {"codebleu": Score.error(f"Install RagJury's `code` extra. {error}")}
        finally:
            logging.disable(logging.NOTSET)
        value, *parts = result.values()
        reason = "Words {:.2f}, keywords {:.2f}, syntax {:.2f}, data flow {:.2f}.".format(*parts)
        if not parts[-1]:
            reason += " The library counts a data flow of 0 as 1."
        return {"codebleu": Score(value, reason)}

    def _references(self, case: Case) -> list[str]:
        texts = [_code(text) for text in case.reference or ()]
        return [text for text in texts if self.language != "python" or _is_python(text)]


def _code(text: str) -> str:
    """The text's fenced blocks, or the whole text if it has none."""
    return "\n".join(_FENCED.findall(text)) or text


def _is_python(text: str) -> bool:
    """Whether the text is Python code. A word or a number parses too, but is a plain answer."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            tree = ast.parse(dedent(text))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    is_plain = all(isinstance(part, ast.Expr | ast.AnnAssign) for part in tree.body)
    return not is_plain or bool(re.search(r"\w\(|=|\blambda\b", text))
