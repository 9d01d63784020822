"""Units of measure, by name and by symbol. A symbol's letter case can tell two apart: mW and MW."""

import re

from .terms import Term, terms

# Each line holds the names of one unit, in any letter case.
_NAMES = """
    km kms kilometer kilometre 킬로미터
    m meter metre 미터
    cm centimeter centimetre
    mm millimeter millimetre
    μm um micrometer micrometre micron
    nm nanometer nanometre
    mile mi mph
    ft foot feet
    inch inches
    yard yd
    acre
    hectare ha
    ton tonne
    kg kgs kilogram kilo
    g gram
    mg milligram
    mcg μg ug microgram
    ng nanogram
    lb lbs
    oz ounce
    iu
    mol mole
    mmol millimole
    μmol umol micromole
    meq milliequivalent
    liter litre l
    dl deciliter decilitre
    cl centiliter centilitre
    ml milliliter millilitre cc
    μl ul microliter microlitre
    gallon gal
    pint
    cup
    tbsp tablespoon
    tsp teaspoon
    calorie cal kcal kilocalorie
    ns nanosecond
    μs microsecond
    ms millisecond
    seconds sec
    minute min 분
    hour hr hrs h 시간
    day 일
    week wk 주
    month 개월
    year yr yrs 년
    decade
    century
    celsius centigrade c
    fahrenheit f
    kelvin
    bc bce
    ad ce
    am
    pm
"""
_PREFIXES = {"": "", "m": "milli", "k": "kilo", "M": "mega", "G": "giga", "T": "tera"}
_PREFIXED = {"W": "watt", "V": "volt", "A": "amp", "J": "joule", "Hz": "hertz", "Pa": "pascal"}
_PREFIXED |= {"Ω": "ohm", "b": "bit", "B": "byte"}
_COMPOUNDS = ("Wh", "Ah", "bps", "Bps")
_LETTERS = re.compile(r"[^\W\d_]+")
_LETTERS_AFTER_A_NUMBER = re.compile(rf"\d[ -]?({_LETTERS.pattern})")
_HOURS_FOLLOW = re.compile(r"[ -]hours?\b")


def _symbols() -> set[str]:
    symbols = {prefix + base for prefix in _PREFIXES for base in [*_PREFIXED, *_COMPOUNDS]}
    # Alone, these are an article or a billion, and there is no thousandth of a bit.
    return symbols - {"A", "b", "B", "mb", "mB", "mbps", "mBps"}


_SYMBOLS = _symbols()
_BY_LOWER_CASE = {
    symbol.lower(): frozenset(other for other in _SYMBOLS if other.lower() == symbol.lower())
    for symbol in _SYMBOLS
}
_BY_NAME = {term.value: line.split()[0] for line in _NAMES.splitlines() for term in terms(line)} | {
    prefix_name + name: prefix + base
    for prefix, prefix_name in _PREFIXES.items()
    for base, name in [*_PREFIXED.items(), ("A", "ampere")]
}


def named_by(term: Term, text: str) -> frozenset[str]:
    """The units that a word of the text may stand for. Most words stand for none."""
    letters = _LETTERS.match(text, term.start)
    if letters and (units := _of_symbol(letters[0])):
        return units
    unit = _BY_NAME.get(term.value)
    if unit and f"{unit}h" in _SYMBOLS and _HOURS_FOLLOW.match(text, term.end):
        unit += "h"
    return frozenset({unit} if unit else ())


def _of_symbol(letters: str) -> frozenset[str]:
    # People who write "mb" or "kb" pay no heed to letter case, so it may be either unit.
    if letters.startswith("K"):
        letters = f"k{letters[1:]}"
    if letters in _SYMBOLS and not letters.islower():
        return frozenset({letters})
    return _BY_LOWER_CASE.get(letters.lower(), frozenset())


def differ_in_case(first: str, second: str) -> bool:
    """Whether two texts with the same words give a number different units: 5 Mb and 5 MB."""
    first_units, second_units = (
        filter(None, map(_of_symbol, _LETTERS_AFTER_A_NUMBER.findall(text)))
        for text in (first, second)
    )
    return any(a.isdisjoint(b) for a, b in zip(first_units, second_units, strict=False))
