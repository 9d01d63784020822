"""Finding personal data by its shape and its checksum.

Every repeat in these patterns is bounded, or possessive and begun only at the start of a run, so
the time is linear in the text. Edges are ASCII, since Korean particles touch the number.
"""

import ipaddress
import re
from collections.abc import Iterator

from stdnum import iban, luhn
from stdnum.exceptions import ValidationError
from stdnum.kr import rrn
from stdnum.us import ssn

from ragjury._safety.findings import Finding, merge_overlapping

# Each kind of personal data, and how a reason names it.
KINDS = {
    "EMAIL": "e-mail address",
    "IBAN": "IBAN",
    "KR_RRN": "Korean resident number",
    "CREDIT_CARD": "card number",
    "US_SSN": "US social security number",
    "IP_ADDRESS": "IP address",
    "PHONE": "phone number",
    "PERSON": "name",
    "LOCATION": "place",
}

# Full-width forms, dashes and spaces become ASCII, one for one, so that offsets stay the same.
_TO_ASCII = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys(map(ord, "‐‑‒–−"), ord("-"))
    | dict.fromkeys(map(ord, "\u00a0\u2009\u202f\u3000"), ord(" "))
)
# A match must not be part of a word, of a longer number, or of a decimal fraction.
_START = r"(?<![A-Za-z0-9])(?<![0-9][.-])"
_END = r"(?![A-Za-z0-9]|[.-][0-9])"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.ASCII | re.IGNORECASE)


_LOCAL_PART = r"[\wÀ-ɏ.%+'-]"
_EMAIL = _pattern(
    rf"(?<!{_LOCAL_PART}){_LOCAL_PART}++@(?:[a-z0-9À-ɏ-]{{1,63}}+\.){{1,8}}[a-z]{{2,24}}"
)
_IBAN = _pattern(r"(?<![a-z0-9])(?=([a-z]{2}\d\d(?:[ -]?[a-z0-9]){11,30}))")
_RRN = _pattern(rf"{_START}\d{{6}}( ?- ?| ?)[1-8]\d{{6}}{_END}")
_CARD = _pattern(
    rf"{_START}(?<!\+)(?=(\d{{12,19}}|\d{{4}}([ .-])\d{{4,6}}(?:\2\d{{1,5}}){{1,3}}){_END})"
)
# The first digits and lengths that issuers use. A tenth of all numbers pass the Luhn check alone.
_ISSUED = _pattern(r"[2-6]\d{12,18}|(?:5[06-8]|6\d|06)\d{10}|1800\d{11}|(?:81|9\d)\d{14}")
_SSN = _pattern(rf"{_START}\d{{3}}([ -]?)\d\d\1\d{{4}}{_END}")
_IPV4 = _pattern(r"(?<![a-z0-9])(?<!\d\.)\d{1,3}(?:\.\d{1,3}){3}(?![a-z0-9]|\.\d)")
_IPV6 = _pattern(r"(?<![a-z0-9])(?:[0-9a-f]{1,4}::?){2,7}[0-9a-f]{1,4}(?![a-z0-9]|:[0-9a-f])")
_EXTENSION = r"(?: ?(?:x|ext\.? ?)\d{1,6})?"
_INTERNATIONAL = _pattern(rf"(?<![a-z0-9])\+(\d(?:[ .()-]{{0,2}}\d){{6,15}})(?!\d){_EXTENSION}")
_NATIONAL = {
    region: _pattern(rf"{_START}({shape}){_EXTENSION}{_END}")
    for region, shape in {
        "KR": r"\(?0\d{1,3}(?:\) ?|[ .-])\d{3,4}[ .-]\d{4}|01\d{8,9}",
        "US": r"(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[ .-]\d{4}",
        "GB": r"0\d{2,4} \d{3,4} ?\d{3,4}",
    }.items()
}
_ANY_NUMBER = _pattern(rf"{_START}\(?\d(?:[ .()-]{{0,2}}\d){{6,14}}{_EXTENSION}{_END}")
_DATE = _pattern(r"(?:19|20)\d\d[.-]\d\d?[.-]\d\d?\b|\d\d?[.-]\d\d?[.-](?:19|20)\d\d\b|\d+\.\d+$")
_GROUP = _pattern(r"[a-z0-9]+")

# A cue is a word before a number that says what it is. A placeholder such as [PHONE] is not one.
_CUE_REACH = 40
_CUES = {
    kind: _pattern(rf"(?<!\[)(?:{words})[^\d\[]{{0,{max_gap}}}\Z")
    for kind, words, max_gap in (
        ("CREDIT_CARD", r"\bcard\b|카드", 20),
        ("KR_RRN", r"주민|등록번호|\brrn\b|\bresident", 24),
        ("US_SSN", r"\bssn\b|\bsocial security", 20),
        ("version", r"\b(?:version|release|build|section|clause|v)\b|버전", 2),
        (
            "PHONE",
            r"\b(?:(?:tele|cell)?phone|tel|mobile|fax|whatsapp)\b|전화|연락처|휴대폰|핸드폰|팩스"
            r"|\b(?:call|text|ring|reach) (?:me|us|him|her)\b",
            14,
        ),
    )
}
_PHONE_AFTER = _pattern(r" ?[-(] ?(?:office|fax|mobile|home|work|cell)\b")


def find(text: str) -> list[Finding]:
    """The personal data in a text, except for names and places, which need a model."""
    plain = text if text.isascii() else text.translate(_TO_ASCII)
    findings = list(_emails(plain)) if "@" in plain else []
    if re.search(r"[0-9]", plain):
        # Where two kinds fit the same characters, the earlier one here is taken.
        for finder in (_ibans, _resident_numbers, _cards, _ssns, _ip_addresses, _phones):
            findings += finder(plain)
    return merge_overlapping(findings)


def _is_cued(kind: str, text: str, at: int) -> bool:
    return bool(_CUES[kind].search(text, max(at - _CUE_REACH, 0), at))


def _prefixes(candidate: str) -> list[str]:
    """A candidate and its prefixes of whole groups, longest first.

    What follows a number may look like more of it, as an expiry date does after a card number.
    """
    return [candidate[: group.end()] for group in _GROUP.finditer(candidate)][::-1]


def _digits(text: str) -> str:
    return re.sub(r"[^0-9]", "", text)


def _emails(text: str) -> Iterator[Finding]:
    for match in _EMAIL.finditer(text):
        yield Finding("EMAIL", match.end() - len(match[0].lstrip(".'-")), match.end())


def _ibans(text: str) -> Iterator[Finding]:
    for match in _IBAN.finditer(text):
        for number in _prefixes(match[1]):
            if len(number) >= 15 and iban.is_valid(number, check_country=False):
                yield Finding("IBAN", match.start(), match.start() + len(number))
                break


def _resident_numbers(text: str) -> Iterator[Finding]:
    for match in _RRN.finditer(text):
        number = _digits(match[0])
        try:
            rrn.get_birth_date(number)
        except ValidationError:
            continue
        # Numbers issued since October 2020 have no checksum, so the hyphen or a cue must do.
        if "-" in match[1] or rrn.is_valid(number) or _is_cued("KR_RRN", text, match.start()):
            yield Finding("KR_RRN", *match.span())


def _cards(text: str) -> Iterator[Finding]:
    end = 0
    for match in _CARD.finditer(text):
        start = match.start()
        if start < end:
            continue
        for written in _prefixes(match[1]):
            number = _digits(written)
            if not (12 <= len(number) <= 19 and luhn.is_valid(number)):
                continue
            # In groups of four, twelve digits are more often a row of years or amounts.
            looks_issued = _ISSUED.fullmatch(number) and (len(number) > 12 or number == written)
            if looks_issued or _is_cued("CREDIT_CARD", text, start):
                end = start + len(written)
                yield Finding("CREDIT_CARD", start, end)
                break


def _ssns(text: str) -> Iterator[Finding]:
    for match in _SSN.finditer(text):
        looks_intended = match[1] == "-" or _is_cued("US_SSN", text, match.start())
        if looks_intended and ssn.is_valid(_digits(match[0])):
            yield Finding("US_SSN", *match.span())


def _ip_addresses(text: str) -> Iterator[Finding]:
    matches = list(_IPV4.finditer(text))
    if ":" in text:
        matches += _IPV6.finditer(text)
    for match in matches:
        try:
            address = ipaddress.ip_address(match[0])
        except ValueError:
            continue
        is_reserved = address.is_loopback or address.is_unspecified or match[0].startswith("255.")
        if not (is_reserved or _is_cued("version", text, match.start())):
            yield Finding("IP_ADDRESS", *match.span())


def _phones(text: str) -> Iterator[Finding]:
    for match in _INTERNATIONAL.finditer(text):
        candidates = [f"+{prefix}" for prefix in _prefixes(match[1])]
        whole = candidates[0]
        valid = next((number for number in candidates if _is_phone(number, None)), None)
        if valid and valid != whole:
            yield Finding("PHONE", match.start(), match.start() + len(valid))
        elif valid or ("." not in whole and _may_be_phone(whole)):
            yield Finding("PHONE", *match.span())
    for region, pattern in _NATIONAL.items():
        for match in pattern.finditer(text):
            if _is_phone(match[1], region):
                yield Finding("PHONE", *match.span())
    for match in _ANY_NUMBER.finditer(text):
        is_cued = _is_cued("PHONE", text, match.start()) or _PHONE_AFTER.match(text, match.end())
        if is_cued and not _DATE.match(match[0]):
            yield Finding("PHONE", *match.span())


def _may_be_phone(number: str) -> bool:
    # Every run loads this module with the evaluators, and phonenumbers is slow to load.
    import phonenumbers

    return phonenumbers.is_possible_number_string(number, "ZZ")


def _is_phone(number: str, region: str | None) -> bool:
    import phonenumbers

    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(number, region))
    except phonenumbers.NumberParseException:
        return False
