"""The `corpus` commands, which import and search the documents that cases are written from."""

import click

import ragjury
from ragjury._cli.output import json_option, print_result, progress_bar


@click.group()
def corpus() -> None:
    """Import and search the documents that golden cases are written from."""


@corpus.command("import")
@click.argument("path")
@click.option("--name", help="The corpus. It is created if it is new. Default: the name of PATH.")
@click.option("--replace", is_flag=True, help="Also remove the corpus's files that PATH lacks.")
@json_option
def import_corpus(path: str, name: str | None, replace: bool, as_json: bool) -> None:
    """Cut documents into passages, and store them in a corpus.

    PATH is a PDF, DOCX, HTML, Markdown or text file, a table of your own chunks, or a folder of
    these. A file replaces the one of its name. One that cannot be read is named and left out.
    """
    with progress_bar("Reading") as progress:
        result = ragjury.corpus.add(path, name, replace=replace, progress=progress)
    print_result(result, as_json)


@corpus.command()
@click.argument("name")
@click.argument("query")
@click.option("--top", type=int, default=5, show_default=True, help="The number of passages.")
@json_option
def search(name: str, query: str, top: int, as_json: bool) -> None:
    """Find the passages of the corpus NAME that match QUERY best, by BM25."""
    print_result(ragjury.corpus.search(name, query, top=top), as_json)


@corpus.command()
@click.argument("name")
@click.argument("file", nargs=-1, required=True)
@json_option
def remove(name: str, file: tuple[str, ...], as_json: bool) -> None:
    """Take each FILE out of the corpus NAME."""
    print_result(ragjury.corpus.remove(name, file), as_json)


@corpus.command()
@click.argument("name")
@json_option
def delete(name: str, as_json: bool) -> None:
    """Delete the corpus NAME. Golden cases keep the ids and the texts of their passages."""
    print_result(ragjury.corpus.delete(name), as_json)


@corpus.command("list")
@json_option
def list_corpora(as_json: bool) -> None:
    """List every corpus."""
    print_result(ragjury.corpus.list(), as_json)
