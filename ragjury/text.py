"""Words, sentences and refusals, in any script. Public, so that any evaluator can use it."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

import regex

from ragjury._refusals import is_refusal
from ragjury._yes_no import yes_or_no

__all__ = [
    "answer_tokens",
    "bleu_tokens",
    "is_english",
    "is_refusal",
    "meteor_tokens",
    "overlap_tokens",
    "overlaps",
    "sentence_spans",
    "sentences",
    "yes_or_no",
]

# These scripts put no spaces between words, so each character stands as one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_CHARACTER = rf"[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*"
_LETTER = rf"[\p{{L}}\p{{N}}--[{_UNSPACED}]]"
_WORD = rf"{_LETTER}(?:{_LETTER}|\p{{M}})*"

_ONLY_LOWER_ALPHANUMERICS = bytes(
    ord(chr(code).lower()) if chr(code).isalnum() and code < 128 else 32 for code in range(256)
)
_OVERLAP_TOKEN = regex.compile(rf"{_CHARACTER}|{_WORD}", regex.V1)
# A sign counts only where a number starts, and a point only between digits: -5, 3.5, but covid-19.
_ANSWER_TOKEN = regex.compile(
    rf"{_CHARACTER}|(?:(?<![\w-])-(?=\d))?{_WORD}(?:(?<=\d)\.(?=\d){_WORD})*(?:\+\+|#)?|[<>≤≥]",
    regex.V1,
)
_SILENT_MARK = re.compile(
    r"(?<=\d),(?=\d{3}(?!\d))"  # 1,000
    r"|(?<=[^\W\d])['’](?=[^\W\d])"  # don't
    r"|(?<=\b[a-z])\.(?=[a-z]\b)"  # u.s.a
)
_MINUS = re.compile(r"(?<!\w)[-−–][$€£¥₩]?(?=\.?\d)")
# Folding would turn 10² into 102.
_POWER = re.compile(r"(?<=[0-9])(?=[⁰¹²³⁴-⁹⁻])")
_BARE_DECIMAL = re.compile(r"(?<![\w.])\.(?=\d)")
# Each branch starts at a mark, which is many times quicker than looking behind every character.
_SENTENCE_END = regex.compile(
    r"[.!?…][\"'”’)]*+(?=\s)(?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|St|vs|e\.g|i\.e|al|Fig)\.|^\s*\d+\.)\s+(?!\p{Ll})"
    r"|[。！？][」』”]?(?![」』”])|\n",
    regex.MULTILINE,
)
# The rules of WMT's mteval-v13a, in their order.
_BLEU_ENTITIES = {"<skipped>": "", "-\n": "", "&quot;": '"', "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_BLEU_MARKS = '!"#$%&()*+/:;<=>?@[\\]^_`{|}~'
_BLEU_RULES = (
    (re.compile(r"(\D)([.,])"), r"\1 \2 "),
    (re.compile(r"([.,])(\D)"), r" \1 \2"),
    (re.compile(r"(\d)-"), r"\1 - "),
)
# These do the same where no two points or commas meet, and are far quicker: each starts at a mark.
_BLEU_PLAIN_RULES = (
    (re.compile(r"\.(?:(?!\d)|(?<!\d\.))"), " . "),
    (re.compile(r",(?:(?!\d)|(?<!\d,))"), " , "),
    (re.compile(r"-(?<=\d-)"), " - "),
)
_UNSPACED_OR_MARK = regex.compile(rf"{_CHARACTER}|[[\p{{P}}\p{{S}}]--[\x00-\x7f]]", regex.V1)
# Words that are common in English and do not occur in related languages, and then the reverse.
_ENGLISH = re.compile(
    r"the|and|of|to|is|are|was|were|it|its|that|this|with|for|you|your|we|they|she|not|be|by|from"
    r"|have|has|had|can|at|my|or|but|which|there|what|when|how|i|\w+['’](?:s|t|m|re|ll)|\w{3,}(?:ing|ly|ed)"
)
_NOT_ENGLISH = re.compile(
    r"le|la|les|des|du|est|et|une?|el|los|las|es|que|del|der|das|und|ist|ein|nicht|het|een|van|en"
    r"|il|di|che|è|é|não|uma|och|är|og|er|jest|nie|się|yang|dan|bir|ve|de"
)
_NOT_A_LETTER = re.compile(r"[\W_]+")
# Two passages are compared in runs of this many letters, which seldom recur by chance.
_RUN_LENGTH = 16
# Under a half, so that a passage which a cut divides in the middle still matches one of its parts.
_MIN_SHARED = 0.4
# A parser may have put a title or a page's header at a chunk's edge.
_MIN_SHARED_INSIDE = 0.75
# Most short texts are only ASCII words with a mark after some, and need no look at each word.
_PLAIN_WORDS = re.compile(r"(?:[A-Za-z0-9]++[.,;:!?]*+(?: ++|\Z))*+")
_CLOSING_MARK = re.compile("[.,;:!?]")
_ARTICLES = frozenset({"a", "an", "the"})

# Korean particles, copulas, and the verbs that follow a noun (하다, 되다), longest first.
_KOREAN_ENDINGS = tuple(
    """
    하였습니다 되었습니다 했습니다 됐습니다 합니다 됩니다 하였다 되었다
    했어요 이라고 이라는 이었으며 였으며 으로서 으로써 했다 됐다 한다
    된다 하다 되다 해요 라고 라는 로서 로써 한테 께서 마다
    이었습니다 였습니다 입니다 이에요 이었다 에서 에게 으로 부터
    까지 보다 처럼 이다 예요 였다 이며 이고 이란
    은 는 이 가 을 를 과 와 의 에 로
    """.split()  # noqa: SIM905 (a list would take a line per ending)
)
_AFTER_CONSONANT = frozenset({"은", "이", "을", "과", "으로", "이라고", "이라는"})
_AFTER_VOWEL = frozenset({"는", "가", "를", "와", "라고", "라는"})


def overlap_tokens(text: str) -> list[str]:
    """Split a text into words for ROUGE. On ASCII text these are rouge-score's tokens."""
    if text.isascii():
        return text.encode().translate(_ONLY_LOWER_ALPHANUMERICS).decode().split()
    return [token for word in _fold(text).split() for token in _overlap_tokens(word)]


# Splitting at spaces and remembering the words is several times faster than a pattern over all.
@lru_cache(maxsize=65_536)
def _overlap_tokens(word: str) -> tuple[str, ...]:
    return tuple(map(_stem, _OVERLAP_TOKEN.findall(word)))


def bleu_tokens(text: str) -> list[str]:
    """Split a text into words and marks for BLEU. On ASCII text these are sacreBLEU's ("13a")."""
    text = unicodedata.normalize("NFKC", text.rstrip())
    for entity, character in _BLEU_ENTITIES.items():
        if entity[0] in text:
            text = text.replace(entity, character)
    for mark in _BLEU_MARKS:
        if mark in text:
            text = text.replace(mark, f" {mark} ")
    text = f" {text} "
    is_plain = ".." not in text.replace(",", ".")
    rules = _BLEU_PLAIN_RULES if is_plain else _BLEU_RULES
    for pattern, spaced in rules:
        text = pattern.sub(spaced, text)
    return _in_any_script(text)


def meteor_tokens(text: str) -> list[str]:
    """Split a text into words for METEOR. On ASCII text these are NLTK's, sentence by sentence."""
    from nltk.tokenize import word_tokenize

    parts = sentences(unicodedata.normalize("NFKC", text))
    words = (word for part in parts for word in word_tokenize(part, preserve_line=True))
    return [token for word in words for token in _in_any_script(word)]


def _in_any_script(words: str) -> list[str]:
    """Split at spaces, and also around the characters of scripts that have no spaces."""
    if words.isascii():
        return words.split()
    return list(map(_stem, _UNSPACED_OR_MARK.sub(r" \g<0> ", words).split()))


def answer_tokens(text: str) -> list[str]:
    """Split a text into words for matching, without case, punctuation, articles or particles.

    >>> answer_tokens("The answer is -3.5, not 1,000.")
    ['answer', 'is', '-3.5', 'not', '1000']
    """
    if _PLAIN_WORDS.fullmatch(text):
        tokens = _CLOSING_MARK.sub("", text).lower().split()
    else:
        tokens = list(chain.from_iterable(map(_answer_tokens, text.split())))
    # A last "a" is not an article: vitamin A, option A.
    return [token for token in tokens[:-1] if token not in _ARTICLES] + tokens[-1:]


@lru_cache(maxsize=65_536)
def _answer_tokens(word: str) -> tuple[str, ...]:
    if word.isascii() and (bare := word.rstrip(".,;:!?")).isalnum():
        return (bare.lower(),)
    folded = _MINUS.sub("-", _fold(_POWER.sub(" ", word)))
    folded = _BARE_DECIMAL.sub("0.", _SILENT_MARK.sub("", folded))
    return tuple(map(_stem, _ANSWER_TOKEN.findall(folded)))


def sentences(text: str) -> list[str]:
    """Split a text into sentences. One ends at a mark such as . or 。, or at a line's end."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each of the text's `sentences`, without the spaces around it."""
    ends = [mark.end() for mark in _SENTENCE_END.finditer(text)]
    ends.append(len(text))
    spans = []
    previous_end = 0
    for end in ends:
        if sentence := text[previous_end:end].lstrip():
            start = end - len(sentence)
            spans.append((start, start + len(sentence.rstrip())))
        previous_end = end
    return spans


def overlaps(first: str, second: str) -> bool:
    """Whether two passages are cuts of the same text: 40% of the shorter one is in the longer.

    Only letters and digits count, so passages match whichever parser read their document. Two texts
    that merely share a phrase do not match.
    """
    shorter, longer = sorted((_letters(first), _letters(second)), key=len)
    # A heading or a page number, cut off by itself, is found in passages that it is no part of.
    if len(shorter) < 2 * _RUN_LENGTH:
        return bool(shorter) and shorter in longer and len(shorter) >= _MIN_SHARED * len(longer)
    starts = range(0, len(shorter) - _RUN_LENGTH + 1, _RUN_LENGTH)
    share = sum(shorter[start : start + _RUN_LENGTH] in longer for start in starts) / len(starts)
    # What two cuts have in common begins where one of them begins, and ends where one ends.
    begins = shorter[:_RUN_LENGTH] in longer or longer[:_RUN_LENGTH] in shorter
    ends = shorter[-_RUN_LENGTH:] in longer or longer[-_RUN_LENGTH:] in shorter
    return share >= (_MIN_SHARED if begins and ends else _MIN_SHARED_INSIDE)


@lru_cache(maxsize=1_024)
def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", _fold(text))


def is_english(text: str, *, if_unsure: bool = False) -> bool:
    """Whether a text is English, judging by its common words.

    A text without any, such as a name or a number, gives `if_unsure`.
    """
    words = re.findall(r"[^\W\d_]+(?:['’][^\W\d_]+)*", text.lower())
    english = sum(bool(_ENGLISH.fullmatch(word)) for word in words)
    not_english = sum(bool(_NOT_ENGLISH.fullmatch(word)) for word in words)
    non_ascii = sum(not word.replace("’", "").isascii() for word in words)
    foreign = not_english + non_ascii / 2
    if not english and not foreign:
        return if_unsure
    return english > foreign


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _is_hangul(character: str) -> bool:
    return "가" <= character <= "힣"


@lru_cache(maxsize=65_536)
def _stem(word: str) -> str:
    """Strip Korean endings until none is left, so that all forms of a word have the same stem."""
    while _is_hangul(word[-1]):
        ending = next((ending for ending in _KOREAN_ENDINGS if _can_strip(word, ending)), None)
        if ending is None:
            break
        word = word.removesuffix(ending)
    return word


def _can_strip(word: str, ending: str) -> bool:
    stem = word.removesuffix(ending)
    if stem in (word, ""):
        return False
    if not _is_hangul(stem[-1]):
        return True
    # Many two-syllable nouns end in what looks like a particle: 평가, 결과, 회의.
    if len(word) == 2 and ending not in ("은", "는", "을", "를"):
        return False
    # Unicode orders the syllables in runs of 28, of which only the first has no final consonant.
    ends_in_consonant = (ord(stem[-1]) - ord("가")) % 28 != 0
    return ending not in (_AFTER_VOWEL if ends_in_consonant else _AFTER_CONSONANT)
