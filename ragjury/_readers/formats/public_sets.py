"""Format adapters for public question sets. Some add their documents to a corpus."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

Rows = Iterator[dict[str, Any]]
Record = Mapping[str, Any]


def squad(document: Record, corpus: dict[str, str]) -> Rows:
    """The questions of a SQuAD file. A paragraph's id is its title and its number: `Warsaw#2`."""
    paragraph_counts: Counter[str] = Counter()
    for article in document["data"]:
        title = article.get("title") or "untitled"
        for paragraph in article["paragraphs"]:
            paragraph_counts[title] += 1
            doc_id = f"{title}#{paragraph_counts[title]}"
            corpus[doc_id] = paragraph["context"]
            for entry in paragraph["qas"]:
                row = {"id": entry.get("id"), "question": entry["question"], "title": title}
                if "is_impossible" in entry:
                    row["answerable"] = not entry["is_impossible"]
                if not entry.get("is_impossible"):
                    answers = [answer["text"] for answer in entry["answers"]]
                    row["reference"] = list(dict.fromkeys(answers))
                    row["relevant_ids"] = [doc_id]
                    row["reference_contexts"] = [paragraph["context"]]
                yield row


def hotpot(record: Record, corpus: dict[str, str]) -> Rows:
    """The case of one HotpotQA record. A document's id is its title."""
    context = record.get("context") or []
    facts = record["supporting_facts"]
    # Hugging Face stores each as parallel lists, where the original has a list of pairs.
    if isinstance(facts, Mapping):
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
    """The two cases of one HaluEval record: its right answer and its hallucinated one."""
    for kind in ("right", "hallucinated"):
        yield {
            "id": f"{number}-{kind}",
            "question": record["question"],
            "reference": record["right_answer"],
            "contexts": [record["knowledge"]],
            "answer": record[f"{kind}_answer"],
            "hallucinated": kind == "hallucinated",
        }
