"""The exact value of a number, in digits or in words. Floats would round long numbers."""

import re
import unicodedata
from fractions import Fraction
from math import gcd


def _numbered(words: str, start: int = 0, step: int = 1) -> dict[str, int]:
    return {word: start + step * place for place, word in enumerate(words.split())}


CARDINALS = (
    _numbered("zero one two three four five six seven eight nine ten eleven twelve thirteen")
    | _numbered("fourteen fifteen sixteen seventeen eighteen nineteen", 14)
    | _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
)
ORDINALS = (
    _numbered("first second third fourth fifth sixth seventh eighth ninth tenth eleventh", 1)
    | _numbered("twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth", 12)
    | _numbered("nineteenth twentieth", 19)
    | _numbered("once twice", 1)
)
NUMBER_WORDS = CARDINALS | ORDINALS
ROMAN = (
    _numbered("II III IV", 2)
    | _numbered("VI VII VIII IX", 6)
    | _numbered("XI XII XIII XIV XV XVI", 11)
)
DENOMINATORS = {"half": 2, "quarter": 4} | _numbered(
    "third fourth fifth sixth seventh eighth ninth tenth", 3
)
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SCALES |= {"quadrillion": 10**15}
SCALES |= {"백": 100, "천": 10**3, "만": 10**4, "억": 10**8, "조": 10**12}
SCALES |= {"万": 10**4, "亿": 10**8, "億": 10**8}
# These are scales only in a sum of money: $5m, but not 5m.
MONEY_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12}
KOREAN_COUNTING_WORDS = _numbered("두 세 네 다섯 여섯 일곱 여덟 아홉", 2)
_HAN_DIGITS = _numbered(" ".join("〇一二三四五六七八九")) | {"零": 0, "两": 2}
_HAN_SCALES = {"十": 10, "百": 100, "千": 1_000, "万": 10_000, "亿": 10**8, "億": 10**8}
HAN_NUMERALS = "".join([*_HAN_DIGITS, *_HAN_SCALES])
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
VULGAR_FRACTIONS = "¼-¾⅐-⅞"
YEAR = re.compile(r"1\d{3}|20\d\d")

# A longer number is compared digit by digit, and never computed with.
_MAX_DIGITS = 1_200
_DECIMAL = (
    r"\d{1,2}(?:,\d\d){1,6},\d{3}(?!\d)(?:\.\d+)?"  # 1,00,000
    r"|\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
    r"|(?:(?<![\w.)\]\"”%])|(?<=[是为は]))\.\d+"  # After a word, the point ends a sentence.
)
# The ways of continental Europe. Most need a currency beside them: "1,2" may be a list.
_AFTER_A_CURRENCY = r"(?:(?<=[€$£])|(?<=€ )|(?<=(?i:eur) ))"
_AFTER_EURO = r"(?:(?<=€)|(?<=€ )|(?<=(?i:eur) ))"
_EURO_FOLLOWS = r"(?= ?(?:€|(?i:eur(?:os?)?)\b))"
_CENTS = r",\d\d?(?!,?\d)"
_FIRST_GROUP = r"[1-9]\d{0,2}"
_CONTINENTAL = (
    rf"{_FIRST_GROUP}(?:(?:\.\d{{3}}){{1,6}}{_CENTS}|(?:\.\d{{3}}){{2,6}}(?!\.?\d))"  # 1.000.000
    # €1.000 is a thousand, but €1.250 million has decimals.
    rf"|{_AFTER_EURO}{_FIRST_GROUP}\.\d{{3}}(?!\d| ?(?i:[mb]illion|trillion|[mb]n?\b))"
    rf"|{_FIRST_GROUP}\.\d{{3}}{_EURO_FOLLOWS}"
    rf"|{_AFTER_A_CURRENCY}\d{{1,9}}{_CENTS}"
    rf"|(?<!\d,)\d{{1,9}}{_CENTS}(?:{_EURO_FOLLOWS}|(?= ?%))"
)
# After most words, two numbers may stand side by side: "on May 18 200 people came".
_VALUE_FOLLOWS = ("is", "was", "are", "were", "of", "about")
_STARTS_A_VALUE = "|".join(["(?<![A-Za-z] )", *(rf"(?<=\b(?i:{w}) )" for w in _VALUE_FOLLOWS)])
_SPACED = (
    rf"(?<!\d[ /:-])(?:{_STARTS_A_VALUE}|(?=\d+ 0)){_FIRST_GROUP}(?: \d{{3}}){{1,6}}"
    rf"(?:\.\d{{1,9}}|{_CENTS})?(?![ ,/-]?\d)"
)
# 1.1.0 is one name, but 18.05.2018 and 2018.5.18 are dates.
_VERSION = r"(?!\d\d?\.\d\d?\.\d{4})\d{1,3}(?:\.\d{1,9}){2,9}"
_EXPONENT = (
    r"(?:\^|\*\*)(?:[-−–+]?\d{1,3}(?!\d)|[({][-−–+]?\d{1,3}[)}])"
    rf"|[⁻⁺]?[{SUPERSCRIPTS}]{{1,3}}"
    r"| to the (?:power of (?:[-−]|minus |negative )?\d{1,3}(?!\d)|\d{1,3}(?:st|nd|rd|th) power)"
)
# The pattern of a number in digits. `digits_value` reads a match of it.
DIGITS = (
    # A date has more slashes, and 1996/97 is a range of years.
    r"(?<!\d/)(?<!\d / )(?P<numerator>[1-9]\d{0,2})(?:[/⁄∕]| / )"
    r"(?P<denominator>[1-9]\d{0,8}(?:,\d{3}){0,3})"
    r"(?!\d|[/.]\d| / \d)"
    rf"|(?P<vulgar>[{VULGAR_FRACTIONS}]|[{SUPERSCRIPTS}]{{1,3}}⁄[1-9]\d{{0,2}})"
    # What is raised after a year, or follows bold text, is a footnote.
    rf"|(?<!\*)(?P<base>\d{{1,3}}(?:\.\d{{1,9}})?)(?P<power>{_EXPONENT})"
    rf"|(?P<continental>{_CONTINENTAL})|(?P<spaced>{_SPACED})|(?P<version>{_VERSION})"
    rf"|(?P<decimal>{_DECIMAL})"
    rf"(?:[eE](?P<e>[-−–+]?\d{{1,3}})(?![\dA-Za-z])|\s?(?:[×xX*·⋅]|times)\s?10(?P<tens>{_EXPONENT}))?"
)


def digits_value(match: re.Match[str]) -> str:
    """The normal form of a number that `DIGITS` matched."""
    if decimal := match["decimal"]:
        decimal = decimal.replace(",", "")
        exponent = match["e"] or match["tens"]
        if len(decimal) > _MAX_DIGITS:
            return match[0].replace(",", "")
        if not exponent and "." not in decimal:
            return str(int(decimal))
        return str(Fraction(decimal) * Fraction(10) ** _exponent(exponent or "0"))
    if grouped := match["spaced"] or (match["continental"] or "").replace(".", ""):
        return str(Fraction(grouped.replace(" ", "").replace(",", ".")))
    if version := match["version"]:
        return version
    if match["base"]:
        base, power = Fraction(match["base"]), _exponent(match["power"])
        is_computable = base and len(str(base.numerator * base.denominator)) * abs(power) < 2_000
        return str(base**power) if is_computable else f"{base}^{power}"
    if vulgar := match["vulgar"]:
        return str(Fraction(unicodedata.normalize("NFKC", vulgar).replace("⁄", "/")))
    numerator, denominator = int(match["numerator"]), int(match["denominator"].replace(",", ""))
    if numerator >= max(denominator, 10) and gcd(numerator, denominator) > 1:
        # Nobody writes a fraction as 120/80 or 50/50. It is a pair of numbers.
        return f"{numerator}:{denominator}"
    return str(Fraction(numerator, denominator))


def _exponent(text: str) -> int:
    plain = unicodedata.normalize("NFKC", text)
    size = int(re.sub(r"\D", "", plain))
    return -size if re.search("[-−–]|minus|negative", plain) else size


def amount(value: str) -> Fraction | None:
    """The number of a normal form, or `None` for one such as 1970s that cannot be computed with."""
    is_computable = len(value) <= 100 and value.replace("/", "").isdecimal()
    return Fraction(value) if is_computable else None


def han_number(numeral: str) -> int:
    """Read a Chinese numeral such as 三百五十, or one written digit by digit, such as 一九四九."""
    total = section = digits = 0
    for character in numeral[:_MAX_DIGITS]:
        if (scale := _HAN_SCALES.get(character)) is None:
            digits = digits * 10 + _HAN_DIGITS[character]
        elif scale < 10_000:
            section += (digits or 1) * scale
            digits = 0
        else:
            total += (section + digits or 1) * scale
            section = digits = 0
    return total + section + digits
