"""A generated test set as text tables."""

from collections.abc import Iterator

from rich.console import RenderableType

from ragjury._features.generation import GenerationResult
from ragjury._render.console import plain, table


def generation_tables(generated: GenerationResult) -> Iterator[RenderableType]:
    yield plain(generated, "bold")
    yield table(["Kind"], ["Cases"], generated.mix.items())
    if shown := generated.dropped[:20]:
        rows = ([d["reason"], d["document"], d["question"], d["detail"][:200]] for d in shown)
        yield table(["Dropped as", "Document", "Question", "Why"], [], rows)
        yield plain("--json lists them all." * (len(generated.dropped) > len(shown)))
    yield from (plain(f"Note: {note}", "yellow") for note in generated.notes)
    yield plain(f"The judge: {generated.judge}. Approve the cases on the Datasets page.")
