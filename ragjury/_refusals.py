"""Telling a refusal from an answer, by rule, in English and Korean."""

import regex

# A clause ends where a sentence does, and where the text turns to say something after all.
_CLAUSE_END = regex.compile(
    r"[.!?]+(?:\s+|$)|[。！？;\n]|\s[-–—]+\s|—|\b(?:but|however|although|though|yet|except)\b"
    r"|,\s+(?=(?:and |so )?(?:it|he|she|they|we|i|the answer)\b)|\b(?:other than|only that)\b"
    r"|(?<=[가-힣])(?:지만|으나|는데)[,\s]|(?<=니다)만[,\s]|하지만|그러나|다만"
)
_NOT = r"(?:\s+not|n't|not)"
_SOURCE = r"(?:document|context|passage|source|text|information|material|excerpt|paper|article)s?"
_DECLINES = regex.compile(
    rf"\b(?:i|we)(?:\s+\w+ly)?\s+(?:do|did){_NOT}\s+(?:\w+ly\s+)?(?:know|have|see|find)\b"
    rf"|\b(?:i|we)\s+(?:ca|can|could|wo|will){_NOT}\s+(?:be able to\s+)?"
    r"(?:answer|help|assist|find|provide|say|tell|determine|comply|give|confirm|do that|judge)\b"
    r"|\b(?:i|we)(?:'m|'re| am| are| was)\s+(?:unable|not able|not sure|not aware)\b"
    r"|\b(?:i|we)\s+(?:have|found)\s+no\s+(?:\w+\s+)?(?:information|idea|answer|knowledge|data)\b"
    rf"|\b{_SOURCE}(?:\s+\w+){{0,2}}\s+(?:do|does|did){_NOT}\s+(?:\w+ly\s+)?"
    r"(?:say|contain|mention|provide|include|specify|state|cover|answer|address|give|have)\b"
    r"|^\W*(?:sorry\W+|unfortunately\W+)?(?:there(?:'s| is)\s+)?(?:no|not enough|insufficient)\s+"
    r"(?:\w+\s+)?(?:information|mention|answer)\b"
    r"|\b(?:cannot|can't) be (?:answered|determined)\b|^\W*unanswerable\W*$"
    r"|(?:근거|정보|내용|자료|답|답변|언급)(?:[이가은는을를도])?\s*(?:없|부족|찾을 수 없|찾지 못)"
    r"|(?:알|답할|답변할|확인할|드릴|말씀드릴) 수 없|모르겠|모릅니다"
    r"|(?:나와|포함되어|언급되어) 있지 않"
)
_COURTESY = regex.compile(
    r"^\W*(?:(?:i'm|i am)\s+)?(?:\w+\s+)?(?:sorry|afraid|unfortunately|apologi[sz]e|apologies)\W*$"
    r"|^\W*(?:please|(?:could|can|would) you|feel free|let me know|is there anything|if you)\b"
    r"|^\W*(?:죄송|미안)\w*\W*$|주세요\W*$|바랍니다\W*$"
)


def is_refusal(text: str) -> bool:
    """Whether a text declines to answer and claims nothing else. It knows English and Korean.

    >>> is_refusal("Sorry, but I don't know."), is_refusal("I don't know why, but it is 42.")
    (True, False)
    """
    plain = " ".join(regex.split(r"[^\S\n]+", text.lower().replace("’", "'")))
    clauses = [clause for clause in _CLAUSE_END.split(plain) if regex.search(r"\w", clause)]
    declining = [bool(_DECLINES.search(clause)) for clause in clauses]
    return any(declining) and all(
        declines or _COURTESY.search(clause)
        for clause, declines in zip(clauses, declining, strict=True)
    )
