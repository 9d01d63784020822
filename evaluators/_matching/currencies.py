"""Currencies by symbol, code and name, and the percent sign, which also stands beside a number."""

import re

# Each line holds a currency's code, and then what else may stand for it.
_LINES = """
    usd | $ | us$ | u.s.$ | dollar | us dollar | u.s. dollar | buck | 달러 | 美元 | ドル
    cad | $ | c$ | ca$ | dollar | canadian dollar | 달러 | 加元 | ドル
    aud | $ | a$ | au$ | dollar | australian dollar | 달러 | 澳元 | ドル
    nzd | $ | nz$ | dollar | new zealand dollar
    hkd | $ | hk$ | dollar | hong kong dollar | 港元
    sgd | $ | s$ | dollar | singapore dollar
    twd | nt$ | taiwan dollar
    mxn | $ | mx$ | peso | mexican peso
    php | ₱ | peso | philippine peso
    brl | r$ | reais | brazilian real
    eur | € | euro | 유로 | 欧元 | ユーロ
    gbp | £ | pound | pounds sterling | british pound | 파운드 | 英镑 | ポンド
    jpy | ¥ | ￥ | yen | japanese yen | 엔 | 円 | 日元
    cny | ¥ | ￥ | rmb | yuan | chinese yuan | renminbi | 위안 | 元
    krw | ₩ | ￦ | won | korean won | 원 | 韩元 | ウォン
    inr | ₹ | rs | rs. | rupee | indian rupee | 루피
    rub | ₽ | ruble | rouble | 루블
    chf | franc | swiss franc
    thb | ฿ | baht | บาท
    vnd | ₫ | dong | đồng
    ils | ₪ | shekel
    uah | ₴ | hryvnia
    ngn | ₦ | naira
    sek | kr | krona | kronor
    nok | kr | krone | kroner
    dkk | kr | krone | kroner
    pln | zł | zloty
    zar | rand
    btc | ₿ | bitcoin
    lira | ₺
    cent | ¢ | 센트
    pence | penny
    percent | % | per cent | pct | 퍼센트
    percentage point | percent point | %p | 퍼센트포인트
    basis point
    permille | ‰ | per mille
"""


def _codes_by_name() -> dict[str, frozenset[str]]:
    codes: dict[str, frozenset[str]] = {}
    for line in _LINES.strip().splitlines():
        names = line.strip().split(" | ")
        for name in names:
            codes[name] = codes.get(name, frozenset()) | {names[0]}
    # A pound may also be a weight.
    return codes | {"pound": frozenset({"gbp", "lb"}), "파운드": frozenset({"gbp", "lb"})}


_CODES = _codes_by_name()
WORDS = " ".join(_CODES)
# These make the number a part of a whole, and so another value.
SHARES = frozenset({"percent", "percentage point", "basis point", "permille"})
# Of the words, only these come before a number: "USD 5", but not "won 5".
_LEADING_WORDS = (
    "usd cad aud nzd hkd sgd twd mxn brl eur gbp jpy cny rmb krw inr rs rs. chf thb vnd ils uah "
    "ngn sek nok dkk pln zar btc"
)


def _any_of(names: list[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


_SYMBOLS = [name for name in _CODES if not name[-1].isalpha() and name not in "%‰¢"]
# Patterns for a currency before its number, and after it. Both ignore letter case.
BEFORE = rf"(?:(?<![a-z])(?:{_any_of(_SYMBOLS + _LEADING_WORDS.split())})|\$)"
AFTER = rf"(?:{_any_of(list(_CODES))})s?(?![a-z])"


def codes_of(name: str) -> frozenset[str]:
    """The currencies that a match of `BEFORE` or `AFTER` may stand for. $ stands for several."""
    name = name.casefold()
    return _CODES.get(name) or _CODES.get(name[:-1], frozenset())
