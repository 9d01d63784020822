"""The names that people give to the columns of a sheet of ratings."""

import re
from collections.abc import Iterable

from ragjury._readers.columns.destination import AGENT_FIELDS
from ragjury._readers.columns.names import claim_of, words_of
from ragjury._readers.ratings.use import FIELDS

_PERSON = (
    "(?:rater|annotator|reviewer|coder|grader|evaluator|labell?er|assessor|worker|participant"
    "|respondent|tester|scorer|sme|평가자|标注者)"
)
# These are people only beside a number or a letter. "judge" alone is often a model.
_NUMBERED_PERSON = rf"(?:{_PERSON}|judge|expert|human|person|user|student|doctor|ann|annot)"
_VALUE = (
    "(?:values?|ratings?|scores?|labels?|annotations?|grades?|judge?ments?|verdicts?|votes?|stars"
    "|assessment|evaluation|eval|점수|评分)"
)
_COMMENT = (
    "(?:comments?|notes?|remarks?|reasons?|reasoning|rationale|explanations?|justifications?"
    "|critique|observations?|feedback|why|비고|코멘트|备注)"
)

# Each field's usual names, the likeliest first.
_FIELD_NAMES = {
    "id": (
        r"(case|item|question|query|sample|example|task|test|test_case|instance|unit|trace|q)"
        r"_?(id|no|number|num)|case|item|unit|sample|example|task|instance",
        r"(answer|response|record|row|doc|document|conversation|message|data)_?id|uid|uuid",
        r"no|nr|num|number|idx|index",
    ),
    "run": (r"run_(name|id)", r"(system|model|variant|experiment|pipeline)(_name|_id)?"),
    "reviewer": (
        rf"{_PERSON}(_?(id|name|email|initials))?|(completed|rated|annotated|reviewed|labell?ed"
        r"|graded|scored|evaluated)_by",
        r"(judge|expert|user|author|person|author_user)(_?(id|name|email))?|created_by|your_name"
        r"|e_?mail(_address)?|name|who|initials",
    ),
    "criterion": (
        r"(criterion|criteria|dimension|aspect|metric|attribute|rubric|measure|feedback_key)"
        r"(_?(id|name|key))?|(score|rating|label)_(name|type)",
    ),
    "seconds": (r"lead_time|(work_time|time_spent|time_taken|duration)(_in)?_(s|secs?|seconds)",),
    "flagged": (r"is_flagged",),
}
_CRITERION_WORD = re.compile(
    r"(in|un|ir)?(accura|correct|relevan|complete|faithful|coheren|consisten|appropriate|support"
    r"|accept|safe|clear|natural|helpful|truthful|grounded|factual)\w*"
    r"|(fluen|concis|useful|harm|toxic|hallucinat|readab|informativ|comprehensi|understand|polite"
    r"|grammar|grammatical|satisf|adequa|verbos|honest|empath|attribut|engag|bias|specificity)\w*"
    r"|precision|recall|errors?|issues?|failure|mistakes?|severity"
    r"|clarity|quality|overall|tone|style|coverage|brevity|pass|good|thumbs|정확\w*|관련\w*"
)
# What a criterion may be about, as in `answer_relevance`. These are never a reviewer's name.
_SUBJECT_WORDS = frozenset(
    {"answer", "response", "context", "retrieval", "citation", "source", "question", "query"}
    | {"passage", "document", "content", "language", "is", "human", "user", "summary", "format"}
)
_COMPUTED = re.compile(
    r"(.*_)?(mean|average|avg|median|total|sum|std|stdev|sd|variance|min|max|diff|difference|delta"
    r"|majority|consensus|final|adjudicated|resolved|agree|agreement|disagreement|kappa|gold"
    r"|expected)(_.*)?"
)
_BY_MODEL = re.compile(
    r"(.*_)?(llm|gpt\w*|chatgpt|gemini|ragas|deepeval|auto|automatic|automated|ai|model|predicted"
    r"|pred|machine|judge(?!_?(\d|[a-z]($|_)))|bleu|rouge\w*|f1|bert\w*|similarity)(_.*)?"
)
_ABOUT_THE_CASE = re.compile(
    r"(.*_)?(category|topic|domain|subject|difficulty|type|kind|language|lang|split|dataset|source"
    r"|sources|group|batch|round|turn|rank|order|position|version|status|date|time|timestamp|at|id"
    r"|ids|index|idx|no|number|count|length|tokens|url|link|file|filename|page|title|tags?|name"
    r"|email|age|gender|department|intent|section|chapter|year|k|temperature|model|system)(_\d+)?"
    r"|unnamed_0|"
)
_RATER = re.compile(
    rf"(?<![^\W_])(?:{_NUMBERED_PERSON}[ _.#-]*(?:\d+|(?<=[ _.-])[a-z]|(?-i:[A-Z]))|[rah]\d\d?)"
    r"(?:(?![^\W_])|(?<=\d)(?=(?-i:[A-Z][a-z])))",
    re.IGNORECASE,
)
_NAMED_RATER = re.compile(rf"{_PERSON}[\s_.:-]+(?P<name>[^\W\d_]+)", re.IGNORECASE)
_ASIDE = re.compile(r"\s*[(\[][^()\[\]]*\d[^()\[\]]*[)\]]")
_SCALE_IN_HEADER = re.compile(r"[(\[]\s*(\d\d?)\s*(?:-|–|to|~)\s*(\d\d?)\s*[)\]]")
_SEPARATORS = " _.:-–/|"
_MAX_NAME_LENGTH = 100


def field_claim(column: str) -> tuple[str, int] | None:
    """The field that a column's name suggests, with a rank. Its own name has the rank 0."""
    if words_of(column) in FIELDS:
        return words_of(column), 0
    leaf = column.rpartition(".")[2] or column
    for words in (words_of(column), words_of(leaf)):
        for field, patterns in _FIELD_NAMES.items():
            for rank, pattern in enumerate(patterns, 1):
                if re.fullmatch(pattern, words):
                    return field, rank
    claim = claim_of(column) or claim_of(leaf)
    if claim and claim.destination.field in ("id", "question", "answer"):
        return claim.destination.field, 1 + claim.rank
    return (words_of(leaf), 1) if words_of(leaf) in FIELDS else None


def is_header_name(name: str) -> bool:
    """Whether a plain name is a sign of a header. Each rater may have a `score` and a `comment`."""
    claim = field_claim(name)
    is_field = claim is not None and claim[0] != "comment" and claim[1] < 2
    return is_field or bool(_RATER.fullmatch(name))


def is_value(name: str) -> bool:
    """Whether a name says only that the column holds a rating."""
    return bool(re.fullmatch(rf"((human|manual|expert|{_PERSON})_)?{_VALUE}|human", _words(name)))


def is_comment(name: str) -> bool:
    return bool(re.fullmatch(rf"(.*_)?{_COMMENT}(_.*|\d+)?", _words(name)))


def is_criterion(name: str) -> bool:
    """Whether a name has a word such as "clarity" or "relevant"."""
    return any(map(_CRITERION_WORD.fullmatch, _words(name).split("_")))


def says_rating(name: str) -> bool:
    """Whether a name has any sign that its column holds ratings."""
    has_value_word = any(re.fullmatch(rf"{_VALUE}\d*", word) for word in _words(name).split("_"))
    return has_value_word or is_value(name) or is_criterion(name) or split_rater(name) is not None


def is_subject(name: str) -> bool:
    return not _SUBJECT_WORDS.isdisjoint(_words(name).split("_"))


def is_computed(name: str) -> bool:
    """Whether a name is that of a column that follows from the ratings, such as their mean."""
    return not _is_sentence(name) and bool(_COMPUTED.fullmatch(_words(name)))


def is_by_model(name: str) -> bool:
    """Whether a name says that a model gave the values. "Model answer correct" does not."""
    words = re.sub(r"[^_]+_(answer|response|output)_", "", _words(name))
    return not _is_sentence(name) and bool(_BY_MODEL.fullmatch(words))


def is_about_the_case(name: str) -> bool:
    """Whether a name is that of a field or a tag of the case, such as its topic."""
    if _is_sentence(name):
        return False
    is_tag = bool(_ABOUT_THE_CASE.fullmatch(_words(name)))
    # "Steps" and "Tool calls" may well be criteria.
    claim = claim_of(name)
    is_field = claim is not None and claim.destination.field not in AGENT_FIELDS
    return is_field or (is_tag and not says_rating(name))


def _is_sentence(name: str) -> bool:
    """A form's header is the question that it asked, whose words say little."""
    return name.rstrip().endswith("?") and _words(name).count("_") > 1


def split_rater(name: str) -> tuple[str, str] | None:
    """The reviewer in a name such as `rater2_clarity` or `Rater: Ann`, and the rest of it."""
    if match := _RATER.search(name):
        rest = name[: match.start()].rstrip("([") + name[match.end() :].lstrip(")]")
        return match[0], tidy(rest)
    named = _NAMED_RATER.fullmatch(name.strip())
    if named and not any(
        test(named["name"]) for test in (says_rating, is_comment, is_about_the_case)
    ):
        return named["name"], ""
    return None


def split_off(name: str, parts: Iterable[str]) -> tuple[str, str] | None:
    """The longest of some known names that a name begins or ends with, and the rest of it."""
    for part in sorted(parts, key=len, reverse=True):
        words = r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", part)))
        pattern = rf"^{words}(?:['’]s)?(?![^\W_])|\(?(?<![^\W_]){words}\)?$"
        if words and (match := re.search(pattern, name, re.IGNORECASE)):
            return part, tidy(name[: match.start()] + name[match.end() :])
    return None


def without_value_word(name: str) -> str:
    """A name such as `Ann's score` or `ratings.clarity` without the word that says "rating"."""
    pattern = rf"^{_VALUE}(?![^\W\d_])|(['’]s)?[\W_]{_VALUE}$"
    return tidy(re.sub(pattern, "", tidy(name), flags=re.IGNORECASE))


def tidy(name: str) -> str:
    """A header as the name of a criterion or a reviewer, without an aside such as "(1-5)"."""
    text = " ".join(_ASIDE.sub("", name).replace("=", " ").split()).strip(_SEPARATORS)
    if text.startswith(("(", "[")) and text.endswith((")", "]")):
        text = text[1:-1]
    return text[:_MAX_NAME_LENGTH].strip()


def scale_in(name: str) -> list[int]:
    """The points of the scale that a header such as `Clarity (1-5)` states."""
    match = _SCALE_IN_HEADER.search(name)
    ends = sorted({int(match[1]), int(match[2])}) if match else []
    return list(range(ends[0], ends[1] + 1)) if len(ends) == 2 else []


def _words(name: str) -> str:
    return words_of(_ASIDE.sub("", name))
