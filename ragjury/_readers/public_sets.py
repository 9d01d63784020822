"""Public question sets, as rows with our own names. Some bring their corpus."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

Rows = Iterator[dict[str, Any]]
Record = Mapping[str, Any]


def squad(document: Record, corpus: dict[str, str]) -> Rows:
    """A paragraph's id is its article's title and its number: `Warsaw#2`."""
    seen: Counter[str] = Counter()
    for article in document["data"]:
        title = article.get("title") or "untitled"
        for paragraph in article["paragraphs"]:
            seen[title] += 1
            corpus[doc := f"{title}#{seen[title]}"] = paragraph["context"]
            for asked in paragraph["qas"]:
                row = {"id": asked.get("id"), "question": asked["question"], "title": title}
                if "is_impossible" in asked:
                    row["answerable"] = not asked["is_impossible"]
                if not asked.get("is_impossible"):
                    row["reference"] = list(dict.fromkeys(a["text"] for a in asked["answers"]))
                    row |= {"relevant_ids": [doc], "reference_contexts": [paragraph["context"]]}
                yield row


def hotpot(record: Record, corpus: dict[str, str]) -> Rows:
    context, facts = record.get("context") or [], record["supporting_facts"]
    if isinstance(facts, Mapping):  # as Hugging Face stores them
        facts = list(zip(facts["title"], facts["sent_id"], strict=True))
    if isinstance(context, Mapping):
        context = list(zip(context["title"], context["sentences"], strict=True))
    texts = {title: " ".join(part.strip() for part in parts) for title, parts in context}
    corpus |= texts
    gold = list(dict.fromkeys(title for title, _ in facts))
    yield {
        "id": record.get("_id", record.get("id")),
        "question": record["question"],
        "reference": record.get("answer"),
        "relevant_ids": gold,
        "reference_contexts": [texts[title] for title in gold if title in texts],
        **{tag: record[tag] for tag in ("type", "level") if tag in record},
    }


def halueval(record: Record, number: int) -> Rows:
    for kind in ("right", "hallucinated"):
        yield {
            "id": f"{number}-{kind}",
            "question": record["question"],
            "reference": record["right_answer"],
            "contexts": [record["knowledge"]],
            "answer": record[f"{kind}_answer"],
            "hallucinated": kind == "hallucinated",
        }
