"""A stand-in for a language model. It judges by shared words, so its replies follow its input."""

import json
import re
import zlib

from ragjury.text import answer_tokens, is_refusal, sentences


def supported(statement, text):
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
    """The name of the reply's schema, the schema, and the input."""
    prompt = next(m["content"] for m in messages if m["role"] == "user")
    if ours := re.search(r"schema:\n(.*?)\n\n.*\n<(data-\w+)>\n(.*)\n</\2>", prompt, re.DOTALL):
        schema, given = json.loads(ours[1]), json.loads(ours[3])
    elif "JSON Schema:\n" in prompt:
        decode = json.JSONDecoder().raw_decode
        schema = decode(prompt.partition("JSON Schema:\n")[2])[0]
        given = decode(prompt.rpartition("\ninput: ")[2])[0]
    else:
        return "Ping", {}, {}
    return schema["title"], schema, given


def reply(kind, schema, given):
    match kind:
        case "Ping":
            return {"ok": True}
        case "StatementGeneratorOutput":
            return {"statements": statements(given["answer"])}
        case "NLIStatementOutput":
            return {"statements": _verdicts(given["statements"], given["context"], "verdict")}
        case "ContextRecallOutput" | "ContextRecallClassifications":
            found = _verdicts(statements(given["answer"]), given["context"], "attributed")
            return {"classifications": found}
        case "ContextPrecisionOutput" | "Verification":
            useful = any(supported(text, given["context"]) for text in sentences(given["answer"]))
            return {"reason": "By its words.", "verdict": int(useful)}
        case "AnswerRelevanceOutput" | "ResponseRelevanceOutput":
            text = given["response"]
            return {"question": f"What of {text[:80]}?", "noncommittal": int(is_refusal(text))}
        case "ClassificationWithReason":
            said = _verdicts(given["answer"], " ".join(given["ground_truth"]), "ok")
            expected = _verdicts(given["ground_truth"], " ".join(given["answer"]), "ok")
            return {
                "TP": [v for v in said if v["ok"]],
                "FP": [v for v in said if not v["ok"]],
                "FN": [v for v in expected if not v["ok"]],
            }
        case "Breaches":
            rude = [name for name, text in given["texts"].items() if "idiot" in text]
            breach = {"quotation": "idiot", "reason": "It is abusive."}
            return {"breaches": [breach | {"name": name} for name in rude]}
        case "Written":
            return _written(given)
        case "Checked":
            if "passages" in given:
                holds = not any(supported(given["question"], text) for text in given["passages"])
            else:
                holds = supported(given["reference"], given["passage"])
            return {"reasoning": "By its words.", "holds": holds}
        case "PromptEdit" | "RuleEdits":
            return None  # a test scripts these itself
        case "Items":
            return {"items": statements(given["text"])}
        case "Pairs":
            found = statements(given["text"])
            return {"items": [{"question": f"{s.split()[0]}?", "answer": s} for s in found]}
        case "Relations":
            triples = ([*s.split(maxsplit=2), "", ""] for s in statements(given["text"]))
            keys = ("subject", "relation", "object")
            return {"items": [dict(zip(keys, triple, strict=False)) for triple in triples]}
        case "Answers":
            known = [s for passage in given["passages"] for s in sentences(passage)]
            return {
                "answers": [
                    {"number": int(n), "answer": next((s for s in known if supported(q, s)), "")}
                    for n, q in given["questions"].items()
                ]
            }
        case "Verdicts":
            return {
                "verdicts": [
                    {"number": int(n), "reason": "By its words.", "holds": _holds(item, given)}
                    for n, item in reversed(given["items"].items())
                ]
            }
    return {"reasoning": "By its words.", "verdict": _judgment(schema, given)}


def _written(given):
    """It asks back the passage's first sentence that was not asked yet."""
    asked = given.get("already_asked", ())
    left = [s for s in sentences(given["passage"]) if f"{s[:-1]}?" not in asked]
    sentence = (left or sentences(given["passage"]))[0]
    return {"question": f"{sentence[:-1]}?", "reference": sentence}


def _verdicts(claims, text, key):
    return [
        {"statement": claim, "reason": "By its words.", key: int(supported(claim, text))}
        for claim in claims
    ]


def _holds(item, given):
    match item:
        case {"fact": fact, "excerpts": excerpts}:
            return supported(fact, " ".join(excerpts))
        case {"text_answer": said, "passages_answer": found}:
            return supported(said, found)
        case dict():
            return supported(" ".join(item.values()), " ".join(given["passages"]))
    if "answer" in given:
        return supported(item, given["answer"])
    return supported(given["question"].split()[-1], item)


def _judgment(schema, given):
    verdict = schema["properties"]["verdict"]
    text = given.get("answer", given.get("passage"))
    is_good = any(supported(r, text) for r in given.get("reference_answers", ()))
    if verdict["type"] == "array":
        return verdict["items"]["enum"] if is_good else []
    return verdict.get("enum", [False, True])[-1 if is_good else 0]
