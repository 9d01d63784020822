"""How well and how fast a corpus is searched, beside bm25s on the same passages.

python -m benchmarks.corpus DATA_FOLDER

Chromium prints each article of XQuAD and KorQuAD as a PDF, for which it needs a Korean font. The
first five articles of each were used to write the PDF reader, so their questions are not asked.
"""

import html
import json
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import bm25s
from playwright.sync_api import sync_playwright

import ragjury
from benchmarks.measuring import print_table, scratch_folder
from ragjury._statistics.intervals import wilson
from ragjury.text import sentences
from tests.support.dashboard import launch_chromium
from tests.support.postgres import Postgres, find_programs

FILES = {"English": "xquad.en.json", "Korean": "KorQuAD_v1.0_dev.json"}
DEVELOPMENT_ARTICLES = 5
TOP = 5
PASSAGES = 100_000
TIMED_QUERIES = 300

Article = dict[str, Any]
Search = Callable[[str], Sequence[str]]


def print_pdfs(articles: list[Article], folder: Path) -> None:
    """Print each article with a header and a footer, under a name that does not give it away."""
    folder.mkdir()
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        for number, article in enumerate(articles):
            texts = [html.escape(paragraph["context"]) for paragraph in article["paragraphs"]]
            page.set_content(f"<h1>{html.escape(article['title'])}</h1><p>{'<p>'.join(texts)}")
            page.pdf(
                path=folder / f"{number}.pdf",
                format="A4",
                margin={"top": "2cm", "bottom": "2cm", "left": "2cm", "right": "2cm"},
                display_header_footer=True,
            )


def questions_of(articles: list[Article]) -> list[dict[str, Any]]:
    paragraphs = (paragraph for article in articles for paragraph in article["paragraphs"])
    return [question for paragraph in paragraphs for question in paragraph["qas"]]


def ours(project: ragjury.Project, corpus: str, query: str) -> list[str]:
    return [hit.text for hit in project.corpus.search(corpus, query, top=TOP).hits]


def peer(texts: list[str]) -> Search:
    """bm25s with its defaults, and its index in memory."""
    index = bm25s.BM25()
    index.index(bm25s.tokenize(texts, show_progress=False), show_progress=False)

    def search(query: str) -> list[str]:
        tokens = bm25s.tokenize(query, show_progress=False)
        found, _ = index.retrieve(tokens, k=TOP, show_progress=False)
        return [texts[number] for number in found[0]]

    return search


def share_found(search: Search, questions: list[dict[str, Any]]) -> str:
    """How often a hit holds the answer, letter for letter, with Wilson's interval."""
    found = 0
    for question in questions:
        texts = search(question["question"])
        found += any(answer["text"] in text for answer in question["answers"] for text in texts)
    low, high = wilson(found / len(questions), len(questions))
    return f"{found / len(questions):.1%} ({low:.1%} to {high:.1%})"


def quality(articles_by_language: dict[str, list[Article]]) -> Iterator[list[object]]:
    project = ragjury.Project()
    for language, articles in articles_by_language.items():
        print_pdfs(articles, Path(language))
        project.corpus.add(language)
        texts = list(project.corpus.load(language)["text"])
        questions = questions_of(articles[DEVELOPMENT_ARTICLES:])
        searches = (partial(ours, project, language), peer(texts))
        shares = [share_found(search, questions) for search in searches]
        yield [language, len(articles), f"{len(texts):,}", f"{len(questions):,}", *shares]


def milliseconds(search: Search, queries: list[str]) -> str:
    times = []
    for query in queries:
        began = time.perf_counter()
        search(query)
        times.append(1000 * (time.perf_counter() - began))
    return f"{statistics.median(times):.0f} ms, at most {max(times):.0f} ms"


def speed(articles_by_language: dict[str, list[Article]], postgres: str) -> Iterator[list[object]]:
    for language, articles in articles_by_language.items():
        rng = random.Random(0)
        paragraphs = (paragraph for article in articles for paragraph in article["paragraphs"])
        pool = [text for paragraph in paragraphs for text in sentences(paragraph["context"])]
        chunks = {f"chunk-{n}": " ".join(rng.sample(pool, 5)) for n in range(PASSAGES)}
        queries = [asked["question"] for asked in rng.sample(questions_of(articles), TIMED_QUERIES)]
        for engine, database in (("SQLite", None), ("PostgreSQL", postgres)):
            project = ragjury.Project(database)
            began = time.perf_counter()
            project.corpus.add(chunks, f"many {language}")
            seconds = f"{time.perf_counter() - began:.0f} s"
            search = partial(ours, project, f"many {language}")
            yield [language, engine, seconds, milliseconds(search, queries)]
        began = time.perf_counter()
        in_memory = peer(list(chunks.values()))
        seconds = f"{time.perf_counter() - began:.0f} s"
        yield [language, "bm25s, in memory", seconds, milliseconds(in_memory, queries)]


def main(data: Path) -> None:
    articles = {
        language: json.loads((data / "qa" / file).read_text(encoding="utf-8"))["data"]
        for language, file in FILES.items()
    }
    with scratch_folder():
        header = ["Language", "PDFs", "Passages", "Questions", "In the top five", "With bm25s"]
        print_table(header, quality(articles))
        server = Postgres(find_programs(), fsync="on")
        try:
            rows = speed(articles, server.new_database())
            print_table(["Language", "Index", "Import", "A search"], rows)
        finally:
            server.remove()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
