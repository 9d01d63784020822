"""The letters of a multiple-choice answer: B, (b), or "A and C"."""

import re

from .symbols import is_star

_LABEL = r"(?:options?|choices?|answers?)"
_JOINT = r"(?: ?[,;/&+、和与と] ?(?:and )?| and |[와과] ?| )"
_MARKED = r"[(\[*\"'“]{0,3}[a-h][)\]*\"'”]{0,3}"
_ONLY_LETTERS = re.compile(
    rf"(?:{_LABEL}:? )?(?P<letters>{_MARKED}(?:(?:{_JOINT}|(?<=\))){_MARKED}){{0,7}})[.:]?",
    re.IGNORECASE,
)
# A letter by itself, and not in U.S.A., C++, B-52, A's or °C.
_LETTER = (
    r"(?<![A-Za-zÀ-ɏ\d'’°-])(?<![A-Za-z]\.)[A-Ha-h]"
    r"(?![A-Za-zÀ-ɏ\d'’+#♭♯−]|-(?!-)|\.[A-Za-z]\.|[ -](?:plus|minus|sharp|flat)\b)"
)
_GROUP = re.compile(
    rf"{_LETTER}(?:[)\]*]{{0,3}}(?:{_JOINT}|,? or |或|か| 또는 | as well as )(?:{_LABEL} )?"
    rf"[(\[*]{{0,3}}(?!a \w\w){_LETTER}){{0,7}}"
)
_WORD_FOLLOWS = re.compile(
    r" (?!(?:is|was|and|or|because|since|as|seems|would|should|fits|but|only|not)\b)[A-Za-z\d\"“]"
)
_SENTENCE_STARTS = re.compile(r"(?:\A|[.!?:\n])[\s\"“*(]*\Z")
_DECLARES = re.compile(
    rf"(?:(?<!wrong )(?<!incorrect )\b{_LABEL}(?: (?:is|are|would be|must be))?:?"
    rf"|\bI(?:'d| would| will)? (?:choose|pick|select|go with)"
    r"|정답은|답은|答案[是为:]|答えは|正解は)"
    rf"(?: {_LABEL})?[\s(\[*\"“]*\Z",
    re.IGNORECASE,
)
_ONLY_LABELS = re.compile(
    r"(?<!correct )(?<!best )(?<!right )\b(?:option|choice)s? [(\[*]*\Z", re.IGNORECASE
)
_REJECTED_BEFORE = re.compile(
    r"(?:\b(?:not|nor|neither|than|unlike|except|instead of|rules? out|eliminate|over)|n['’]t|不是)"
    rf"(?: be)?(?: {_LABEL})?[\s(\[*]*\Z",
    re.IGNORECASE,
)
_REJECTED_AFTER = re.compile(
    r"[)\]*]*(?: (?:is|are|was|were)(?:n['’]t| not| (?:\w+ly |both |also )?(?:wrong|incorrect|false"
    r"|tempting))| does(?:n['’]t| not)|[이가은는]? ?(?:아니|오답|틀)|ではな|不对|是错)"
)
_FIRST_LABEL = re.compile(r"\(?([A-H])[).:] ")
_MARKED_CHOICE = re.compile(rf"\b[A-H]\)|\b(?i:{_LABEL})(?: is)?:? [A-H]\b")
_REACH = 40


def only_letters(text: str) -> frozenset[str]:
    """The letters of a text that has nothing else, in upper case. Otherwise there are none."""
    match = _ONLY_LETTERS.fullmatch(text.strip())
    if not match or match["letters"].count("*") == 1:
        return frozenset()
    return _letters_in(match["letters"])


def _letters_in(text: str) -> frozenset[str]:
    return frozenset(
        letter.upper() for letter in re.findall(r"(?<![A-Za-z])[A-Ha-h](?![a-z])", text)
    )


def has_another_label(answer: str, reference: str) -> bool:
    """Whether both have a choice's letter, and not the same: "B) Paris" and "C) Paris"."""
    expected = _FIRST_LABEL.match(reference)
    if not expected:
        return False
    # A letter with a point may be an initial, so only one with a bracket is sought in a sentence.
    if ")" in expected[0] and _MARKED_CHOICE.search(answer):
        letters, _ = chosen(answer, frozenset(expected[1]))
        return bool(letters) and expected[1] not in letters
    given = _FIRST_LABEL.match(answer)
    return bool(given and expected[1] != given[1])


def chosen(answer: str, expected: frozenset[str]) -> tuple[frozenset[str], list[tuple[int, int]]]:
    """The letters that an answer chooses, and where it does so.

    They are those that it last declares to be its answer, or else the first that it does not
    reject. Where several are `expected`, it may also name them one by one.
    """
    if letters := only_letters(answer):
        return letters, [(0, len(answer))]
    groups = [group for group in _GROUP.finditer(answer) if _is_choice(group)]
    declared = [
        group
        for group in groups
        if _precedes(_DECLARES, group) and not _precedes(_ONLY_LABELS, group)
    ]
    if declared:
        groups = declared[-1:]
    else:
        # A small letter may be an abbreviation, as in "c. 1900".
        groups = [group for group in groups if group[0][0].isupper()] or groups
        if len(expected) == 1:
            groups = groups[:1]
    letters = frozenset().union(*(_letters_in(group[0]) for group in groups))
    return letters, [group.span() for group in groups]


def _precedes(pattern: re.Pattern[str], group: re.Match[str]) -> bool:
    return bool(pattern.search(group.string, max(group.start() - _REACH, 0), group.start()))


def _is_choice(group: re.Match[str]) -> bool:
    """Whether some letters are neither the article nor rejected."""
    text = group.string
    may_be_article = group[0] == "a" or (group[0] == "A" and _precedes(_SENTENCE_STARTS, group))
    if may_be_article and _WORD_FOLLOWS.match(text, group.end()):
        return False
    if is_star(text, group.end()):
        return False
    return not (_precedes(_REJECTED_BEFORE, group) or _REJECTED_AFTER.match(text, group.end()))
