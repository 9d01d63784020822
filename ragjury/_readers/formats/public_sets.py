"""Format adapters for public question sets. Some add their documents to a corpus."""

from collections import Counter
from collections.abc import Mapping
from itertools import count

from ragjury._readers.formats import adapter
from ragjury._readers.formats.adapter import Adapter, Record, Rows
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table


def _is_squad(document: Record) -> bool:
    return adapter.first_item_has(document.get("data"), "paragraphs")


def _read_squad(table: Table) -> Table:
    return adapter.rewritten(table, lambda document: _squad(document, table.corpus))


def _squad(document: Record, corpus: dict[str, str]) -> Rows:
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


def _is_hotpot(record: Record) -> bool:
    has_facts = isinstance(record.get("supporting_facts"), list | dict)
    return "question" in record and has_facts and adapter.NATIVE_FIELDS.isdisjoint(record)


def _read_hotpot(table: Table) -> Table:
    return adapter.rewritten(table, lambda record: _hotpot(record, table.corpus))


def _hotpot(record: Record, corpus: dict[str, str]) -> Rows:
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


def _is_halueval(record: Record) -> bool:
    return {"knowledge", "question", "right_answer", "hallucinated_answer"} <= record.keys()


def _read_halueval(table: Table) -> Table:
    numbers = count(1)
    return adapter.rewritten(table, lambda record: _halueval(record, next(numbers)))


def _halueval(record: Record, number: int) -> Rows:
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


ADAPTERS = (
    Adapter(SourceFormat.SQUAD, _is_squad, _read_squad),
    Adapter(SourceFormat.HOTPOTQA, _is_hotpot, _read_hotpot),
    Adapter(SourceFormat.HALUEVAL, _is_halueval, _read_halueval),
)
