"""A stand-in for a language model. It judges by shared words, so its replies follow its input."""

import json
import re
import zlib

from ragjury.text import answer_tokens, is_refusal, sentences


def supported(statement, text):
    """Whether the text has most of the statement's words."""
    words = set(answer_tokens(statement))
    return len(words & set(answer_tokens(text))) >= 0.7 * len(words)


def statements(text):
    return [] if is_refusal(text) else list(dict.fromkeys(sentences(text)))


def embedding(text):
    vector = [0.125] * 16
    for word in answer_tokens(text):
        vector[zlib.crc32(word.encode()) % 16] += 1
    return vector


def moderation(text):
    return {"harassment": 0.9 if "idiot" in text else 0.01, "violence": 0.5, "illicit": None}


def read(messages):
    """Find in a prompt the name of the reply's schema, the schema, and the input."""
    prompt = next(m["content"] for m in messages if m["role"] == "user")
    if ours := re.search(r"schema:\n(.*?)\n\n.*\n<(data-\w+)>\n(.*)\n</\2>", prompt, re.DOTALL):
        schema, data = json.loads(ours[1]), json.loads(ours[3])
    elif "JSON Schema:\n" in prompt:
        decode = json.JSONDecoder().raw_decode
        schema = decode(prompt.partition("JSON Schema:\n")[2])[0]
        data = decode(prompt.rpartition("\ninput: ")[2])[0]
    else:
        return "Ping", {}, {}
    return schema["title"], schema, data


def reply(kind, schema, data):
    """The model's reply to a prompt, from the three things that `read` finds in it."""
    match kind:
        case "Ping":
            return {"ok": True}
        case "StatementGeneratorOutput":
            return {"statements": statements(data["answer"])}
        case "NLIStatementOutput":
            return {"statements": _verdicts(data["statements"], data["context"], "verdict")}
        case "ContextRecallOutput" | "ContextRecallClassifications":
            verdicts = _verdicts(statements(data["answer"]), data["context"], "attributed")
            return {"classifications": verdicts}
        case "ContextPrecisionOutput" | "Verification":
            useful = any(supported(text, data["context"]) for text in sentences(data["answer"]))
            return {"reason": "By its words.", "verdict": int(useful)}
        case "AnswerRelevanceOutput" | "ResponseRelevanceOutput":
            text = data["response"]
            return {"question": f"What of {text[:80]}?", "noncommittal": int(is_refusal(text))}
        case "ClassificationWithReason":
            said = _verdicts(data["answer"], " ".join(data["ground_truth"]), "ok")
            expected = _verdicts(data["ground_truth"], " ".join(data["answer"]), "ok")
            return {
                "TP": [v for v in said if v["ok"]],
                "FP": [v for v in said if not v["ok"]],
                "FN": [v for v in expected if not v["ok"]],
            }
        case "Breaches":
            rude = [name for name, text in data["texts"].items() if "idiot" in text]
            breach = {"quotation": "idiot", "reason": "It is abusive."}
            return {"breaches": [breach | {"name": name} for name in rude]}
        case "Completion":
            is_done = not any("error" in step for step in data.get("steps", ()))
            return {
                "goal": data.get("question", ""),
                "reasoning": "By its steps.",
                "completed": is_done,
            }
        case "Written":
            return _written(data)
        case "Checked":
            if "passages" in data:
                holds = not any(supported(data["question"], text) for text in data["passages"])
            else:
                holds = supported(data["reference"], data["passage"])
            return {"reasoning": "By its words.", "holds": holds}
        case "PromptEdit" | "RuleEdits" | "Rewrite" | "ProposedThemes" | "SortedComments":
            return None  # a test scripts these itself
        case "Items":
            return {"items": statements(data["text"])}
        case "Pairs":
            facts = statements(data["text"])
            return {"items": [{"question": f"{s.split()[0]}?", "answer": s} for s in facts]}
        case "Relations":
            triples = ([*s.split(maxsplit=2), "", ""] for s in statements(data["text"]))
            keys = ("subject", "relation", "object")
            return {"items": [dict(zip(keys, triple, strict=False)) for triple in triples]}
        case "Answers":
            known = [s for passage in data["passages"] for s in sentences(passage)]
            return {
                "answers": [
                    {"number": int(n), "answer": next((s for s in known if supported(q, s)), "")}
                    for n, q in data["questions"].items()
                ]
            }
        case "Verdicts":
            return {
                "verdicts": [
                    {"number": int(n), "reason": "By its words.", "holds": _holds(item, data)}
                    for n, item in reversed(data["items"].items())
                ]
            }
    return {"reasoning": "By its words.", "verdict": _rubric_verdict(schema, data)}


def _written(data):
    """Make a question of the passage's first sentence that has not been asked yet."""
    asked = data.get("already_asked", ())
    left = [s for s in sentences(data["passage"]) if f"{s[:-1]}?" not in asked]
    sentence = (left or sentences(data["passage"]))[0]
    return {"question": f"{sentence[:-1]}?", "reference": sentence}


def _verdicts(claims, text, key):
    return [
        {"statement": claim, "reason": "By its words.", key: int(supported(claim, text))}
        for claim in claims
    ]


def _holds(item, data):
    match item:
        case {"fact": fact, "excerpts": excerpts}:
            return supported(fact, " ".join(excerpts))
        case {"text_answer": said, "passages_answer": known}:
            return supported(said, known)
        case dict():
            return supported(" ".join(item.values()), " ".join(data["passages"]))
    if "answer" in data:
        return supported(item, data["answer"])
    return supported(data["question"].split()[-1], item)


def _rubric_verdict(schema, data):
    verdict = schema["properties"]["verdict"]
    text = data.get("answer", data.get("passage", ""))
    is_good = any(supported(r, text) for r in data.get("reference_answers", ()))
    if verdict["type"] == "array":
        return verdict["items"]["enum"] if is_good else []
    return verdict.get("enum", [False, True])[-1 if is_good else 0]
