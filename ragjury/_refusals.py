"""Rule-based detection of refusals, in English, Korean and Chinese."""

import regex

# A clause ends where a sentence does, and where the text turns to say something after all.
_CLAUSE_END = regex.compile(
    r"[.!?](?<![.!?]{2})[.!?]*+(?:\s+|$)|[。！？;\n]|\s[-–—]+\s|—"
    r"|\b(?:but|however|although|though|yet|except)\b"
    r"|,\s+(?=(?:and |so )?(?:it|he|she|they|we|i|the answer)\b)|\b(?:other than|only that)\b"
    r"|(?<=[가-힣])(?:지만|으나|는데)[,\s]|(?<=니다)만[,\s]|하지만|그러나|다만|，|但是?"
)
# A claim that passed for a refusal would escape being judged, so these are narrow: "We cannot give
# refunds" and "Article 5 does not cover floods" are claims.
_NOT = r"(?:\s+not|n't|not)"
_KNOWLEDGE = (
    r"(?:\w+\s+){0,3}(?:information|answers?|knowledge|data|details|idea|context|anything)\b"
)
_SOURCE = r"(?:document|context|passage|source|text|information|material|excerpt|paper)s?"
_DECLINES = regex.compile(
    rf"\bi(?:\s+\w+ly)?\s+(?:do|did){_NOT}\s+(?:\w+ly\s+)?(?:know\b|(?:have|see|find)\s+{_KNOWLEDGE})"
    rf"|\bi(?:\s+(?:ca|can|could){_NOT}|(?:'m| am| was)\s+(?:unable|not able) to)\s+"
    rf"(?:answer|help|assist|say|tell|determine|comply|(?:find|provide|give)\s+{_KNOWLEDGE})\b"
    rf"|\bi(?:'m| am) not sure\b|\bi\s+(?:have|found)\s+no\s+{_KNOWLEDGE}"
    rf"|\b(?:the|these|provided|given|retrieved)\s+{_SOURCE}(?:\s+(?:provided|given))?\s+"
    rf"(?:do|does|did){_NOT}\s+(?:\w+ly\s+)?"
    rf"(?:say|mention|specify|state|answer|(?:contain|provide|include|give|have)\s+{_KNOWLEDGE})\b"
    r"|^\W*(?:sorry\W+|unfortunately\W+)?(?:there(?:'s| is)\s+)?(?:no|not enough|insufficient)\s+"
    r"(?:\w+\s+)?(?:information|mention|answer)(?:\s+(?:on|about|of|in|to|found|available)\b|\W*$)"
    r"|^\W*(?:th(?:is|at)|your)(?: question| request| topic)?(?: is|'s| falls) "
    r"(?:out of|outside|beyond)(?: of)? (?:the |my |our )?scope"
    r"(?: of (?:this|my|our|what) [\w ]+)?\W*$"
    r"|^\W*unable to (?:answer|determine|find)\b"
    r"|\bcan(?:not|'t) be answered\b|^\W*unanswerable\W*$"
    r"|(?:근거|정보|내용|자료|답|답변|언급)(?:[이가은는을를도])?\s*"
    r"(?:없(?:습니다|어요|다|음)?|부족합니다|찾을 수 없\w*|찾지 못\w*)\W*$"
    r"|(?:답할|답변할|답변드릴|말씀드릴) 수 없|^\W*알 수 없|모르겠|^\W*(?:잘 )?모릅니다"
    r"|^(?>.*?(?:문서|자료|문맥|정보)(?:에|로|만)).*(?:(?:알|확인할) 수 없|(?:나와|되어) 있지 않)"
    r"|^我?不(?:知道|清楚)$|无法(?:回答|确定)|^(?:文档|资料|上下文|文中)中?没有(?:提到|提供|相关)"
)
# Each English branch above has one of these, which are far quicker to look for.
_CUES = ("no", "n't", "unable", "insufficient", "scope", "unanswerable")
_WORD_CHARACTER = regex.compile(r"\w")
# Apologies and offers of help, which may accompany a refusal without claiming anything.
_COURTESY = regex.compile(
    r"^\W*(?:(?:i'm|i am)\s+)?(?:\w+\s+)?(?:sorry|afraid|unfortunately|apologi[sz]e|apologies)\W*$"
    r"|^\W*(?:please|(?:could|can|would) you|feel free to)\s+(?:please\s+)?"
    r"(?:ask|rephrase|clarify|try again|provide more|let me know|contact|consult)\b"
    r"|^\W*(?:let me know|is there anything else)\b"
    r"|^\W*(?:죄송|미안)\w*\W*$|(?:질문|문의)해 주세요\W*$"
    r"|^很?(?:抱歉|对不起)$|^根据.{0,8}(?:资料|文档|信息)$"
)


def is_refusal(text: str) -> bool:
    """Whether a text declines to answer and claims nothing else. In English, Korean or Chinese.

    >>> is_refusal("Sorry, but I don't know."), is_refusal("I don't know why, but it is 42.")
    (True, False)
    """
    text = text.lower().replace("’", "'")
    if not _may_decline(text):
        return False
    plain = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    declines = False
    for clause in _CLAUSE_END.splititer(plain):
        if _may_decline(clause) and _DECLINES.search(clause):
            declines = True
        elif _WORD_CHARACTER.search(clause) and not _COURTESY.search(clause):
            return False
    return declines


def _may_decline(text: str) -> bool:
    return not text.isascii() or any(cue in text for cue in _CUES)
