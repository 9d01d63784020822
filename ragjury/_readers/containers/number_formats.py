"""The text that a spreadsheet shows for a number or a date, in the common number formats."""

import calendar
import re
from datetime import date, datetime, time
from decimal import ROUND_HALF_UP, Decimal

# These show what is stored. In the last two, the order of a date is up to the reader's computer.
_LOSSLESS = re.compile(
    r"general|@|0|yyyy\\?-mm\\?-dd(\\? hh?:mm:ss)?|\[?hh?\]?:mm:ss|mm-dd-yy|m/d/yy h:mm",
    re.IGNORECASE,
)
_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^]]*\]'
_NUMBER_TOKEN = re.compile(rf"{_LITERAL}|.")
_DATE_TOKEN = re.compile(rf"{_LITERAL}|AM/PM|y+|m+|d+|h+|s+|.", re.IGNORECASE)
# A colour, a currency, or the code of an English locale.
_KNOWN_BRACKET = re.compile(r"\[([a-z]{3,}\d*|\$[^]-]+(-.*)?|\$-(\w*09|en-\w+))\]", re.IGNORECASE)
_DIGITS = re.compile(r"(?P<whole>[#0]+(,[#0]+)*)(\.(?P<decimals>0*#*))?")
_MAX_NUMBER = 1e15
_MAX_DECIMALS = 12


def is_lossless(code: str) -> bool:
    """Whether a number format shows nothing that the stored value lacks."""
    return bool(_LOSSLESS.fullmatch(code))


def shown_text(value: object, code: str) -> str | None:
    """A value in a number format, or `None` for a rare format such as a fraction or a condition."""
    if isinstance(value, bool) or not isinstance(value, int | float | date | time):
        return None
    sections = code.split(";")
    if isinstance(value, date | time):
        section = sections[0]
    elif value < 0 and len(sections) > 1:
        # The second section is for negative numbers, and has its own sign.
        section, value = sections[1], -value
    else:
        section = sections[0]
    if not all(map(_KNOWN_BRACKET.fullmatch, re.findall(r"\[[^]]*\]", section))):
        return None
    if isinstance(value, date | time):
        return _date_text(value, _DATE_TOKEN.findall(section))
    return _number_text(value, _NUMBER_TOKEN.findall(section))


def _literal(token: str) -> str:
    """What a token that stands for no digits shows. Padding and colours show nothing."""
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "_*[":
        return ""
    return token.strip('"').removeprefix("\\")


def _number_text(number: float, tokens: list[str]) -> str | None:
    places = [index for index, token in enumerate(tokens) if token in ("0", "#")]
    if not places or not abs(number) < _MAX_NUMBER or {"?", "/", "E", "e"} & set(tokens):
        return None
    before, pattern, after = (
        tokens[: places[0]],
        tokens[places[0] : places[-1] + 1],
        tokens[places[-1] + 1 :],
    )
    if "." in before or "," in after:  # A closing comma divides by a thousand.
        return None
    size = abs(Decimal(str(number))) * (100 if "%" in tokens else 1)
    digits = _digits(size, pattern)
    prefix, suffix = ("".join(map(_literal, part)) for part in (before, after))
    if digits is None:
        return None
    # A format that does no more than round is for the eye, and the stored number says more.
    is_rounded = _DIGITS.fullmatch("".join(pattern)) and Decimal(digits.replace(",", "")) != size
    if is_rounded and not (prefix + suffix).strip():
        return None
    return f"{'-' if number < 0 else ''}{prefix}{digits}{suffix}".strip()


def _digits(size: Decimal, pattern: list[str]) -> str | None:
    """A number in a pattern such as `#,##0.00`, or in one of a code such as `000-0000`."""
    if match := _DIGITS.fullmatch("".join(pattern)):
        decimals = (match["decimals"] or "")[:_MAX_DECIMALS]
        rounded = size.quantize(Decimal(10) ** -len(decimals), ROUND_HALF_UP)
        whole, _, fraction = f"{rounded:{',' if ',' in pattern else ''}f}".partition(".")
        fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
        return f"{whole.zfill(match['whole'].count('0'))}.{fraction}".removesuffix(".")
    code = str(int(size)).zfill(pattern.count("0"))
    if size % 1 or len(code) != pattern.count("0") + pattern.count("#"):
        return None
    figures = iter(code)
    return "".join(next(figures) if token in ("0", "#") else _literal(token) for token in pattern)


def _date_text(value: date | time, tokens: list[str]) -> str | None:
    if isinstance(value, time):
        moment = datetime.combine(date.min, value)
    else:
        moment = value if isinstance(value, datetime) else datetime.combine(value, time.min)
    codes = {
        index: token.lower()
        for index, token in enumerate(tokens)
        if token[0].isascii() and token[0].isalnum()
    }
    parts = _date_parts(moment, has_am_pm="am/pm" in codes.values())
    if not set(codes.values()) <= parts.keys():
        return None
    texts = list(map(_literal, tokens))
    order = ["", *codes.values(), ""]
    for (index, code), previous, following in zip(codes.items(), order, order[2:], strict=False):
        # After hours or before seconds, m means minutes.
        is_minute = code in ("m", "mm") and (previous[:1] == "h" or following[:1] == "s")
        texts[index] = str(moment.minute).zfill(len(code)) if is_minute else parts[code]
    return "".join(texts).strip()


def _date_parts(moment: datetime, *, has_am_pm: bool) -> dict[str, str]:
    hour = (moment.hour % 12 or 12) if has_am_pm else moment.hour
    numbers = {"m": moment.month, "d": moment.day, "h": hour, "s": moment.second}
    return {
        **{letter: str(number) for letter, number in numbers.items()},
        **{2 * letter: f"{number:02}" for letter, number in numbers.items()},
        "yy": f"{moment.year % 100:02}",
        "yyyy": str(moment.year),
        "mmm": calendar.month_abbr[moment.month],
        "mmmm": calendar.month_name[moment.month],
        "ddd": calendar.day_abbr[moment.weekday()],
        "dddd": calendar.day_name[moment.weekday()],
        "am/pm": "AM" if moment.hour < 12 else "PM",
    }
