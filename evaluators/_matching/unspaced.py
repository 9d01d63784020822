"""Finding a word in Chinese, Japanese or Thai, which put no spaces between words.

There is no dictionary here. A word ends where the script changes or a function word stands. Most
other words have two characters or more, so a lone character beside a match belongs to it: 東京都
does not hold 京都.
"""

import re
import unicodedata
from collections.abc import Iterator

_THAI = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0edf"
_HAN = "々\u3400-\u9fff"
_KATAKANA = "ァ-ヺー"
_HIRAGANA = "ぁ-ゖ"
# The characters of these scripts, with their vowel signs and tone marks, for a pattern's class.
SCRIPTS = f"{_THAI}{_HAN}{_KATAKANA}{_HIRAGANA}\u3099\u309a\uff66-\uff9f"

_FUNCTION_WORDS = (
    "[是在为為于於的了叫有和与與或及到至从從去来來即系係乃属屬由被把向对對称稱作做选選用括说說"
    "指以给給跟同而也就都还還又则則但因等这這那该該其此个個位种種约約共需要应應会會能可将將已曾"
    "达達爱愛吃喝买買像含呈姓当當如比让讓使之所最很较較更者只条條座住]"
)
# What may follow a name without making it another: 北京市, 李白写的, 红色.
_HAN_TAILS = (
    "[市省县縣県府都区區州国國城氏君様们們人色型形性式写寫著创創提发發"
    "吧呢啊吗嗎呀啦里内內中上时時后後前産製駅]"
)
# What makes another word of whatever follows it.
_HAN_PREFIXES = "不非无無未反副前东東西南北内內外"
# These spell the sounds of foreign names: 印度尼西亚 is not 印度.
_SOUNDS = "[尼西亚亞斯尔爾拉利克兰蘭巴坦维維纳納]"
_THAI_FUNCTION_WORDS = "คือ|เป็น|ที่|ของ|ครับ|ค่ะ|คะ|นะ|และ|หรือ|ใน|ว่า|อยู่|มี|ได้|จาก|กับ|ๆ"
_PARTICLES = "[はがをにのとでもへやだかよねな]"

_WORD_START = rf"(?:(?<![{_HAN}])|(?<={_FUNCTION_WORDS}))"
_LONE_BEFORE = re.compile(rf"{_WORD_START}(?!{_FUNCTION_WORDS})[{_HAN}]\Z")
_PREFIX_BEFORE = re.compile(rf"(?:{_WORD_START}[{_HAN_PREFIXES}]|[不非])\Z")
# Most function words also end a longer word, as 作 does in 上海工作, so only these end a name.
_LONE_AFTER = re.compile(
    rf"(?!{_FUNCTION_WORDS}|{_HAN_TAILS})[{_HAN}](?:(?![{_HAN}])|[是在和与與或])"
)
_NAME_GOES_ON = re.compile(rf"{_SOUNDS}{{2}}|大[学學]")
_THAI_BEFORE = re.compile(rf"(?:[เ-ไ]|(?:(?<![{_THAI}])|{_THAI_FUNCTION_WORDS})[ก-ฮ])\Z")
_THAI_AFTER = re.compile(rf"[ะ-ฺๅ็-๎]|[ก-ฮ](?:(?![{_THAI}])|{_THAI_FUNCTION_WORDS})")
_IN_KATAKANA = re.compile(f"[{_KATAKANA}]{{2}}")
_NEGATION_BEFORE = re.compile(r"(?:不是|不在|并非|並非|不叫|ไม่ใช่|ไม่)\Z")
_NEGATION_AFTER = re.compile("(?:では|じゃ)(?:な[いく]|ありません)")
_HAS_SCRIPT = re.compile(f"[{SCRIPTS}]")
# No pattern looks further back than this.
_REACH = 8


def is_unspaced(word: str) -> bool:
    """Whether a word is in one of these scripts."""
    return bool(_HAS_SCRIPT.match(word))


def occurrences(word: str, text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each place where the text has the word's characters."""
    end = 0
    while (start := text.find(word, end)) >= 0:
        end = start + len(word)
        yield start, end


def holds_word(run: str, word: str) -> bool:
    """Whether a run of characters has the word, not negated and not as a part of another word."""
    for start, end in occurrences(word, run):
        reach = max(start - _REACH, 0)
        is_negated = _NEGATION_BEFORE.search(run, reach, start) or _NEGATION_AFTER.match(run, end)
        if not (is_negated or _starts_earlier(run, start, end) or _ends_later(run, start, end)):
            return True
    return False


def _script(character: str) -> str:
    return unicodedata.name(character, "CJK").replace("-", " ").split()[0]


def _starts_earlier(run: str, start: int, end: int) -> bool:
    if start == 0:
        return False
    reach = max(start - _REACH, 0)
    match _script(run[start]):
        case "THAI" | "LAO":
            return bool(_THAI_BEFORE.search(run, reach, start))
        case "KATAKANA":
            return bool(_IN_KATAKANA.match(run, start - 1))
        case "HIRAGANA":
            return (
                not re.match(_PARTICLES, run[start - 1]) and _script(run[start - 1]) == "HIRAGANA"
            )
    # A long word is seldom inside another by chance.
    before = _LONE_BEFORE if end - start <= 2 else _PREFIX_BEFORE
    return bool(before.search(run, reach, start) or _PREFIX_BEFORE.search(run, reach, start))


def _ends_later(run: str, start: int, end: int) -> bool:
    if end == len(run):
        return False
    match _script(run[end - 1]):
        case "THAI" | "LAO":
            return bool(_THAI_AFTER.match(run, end))
        case "KATAKANA":
            return bool(_IN_KATAKANA.match(run, end - 1))
        case "HIRAGANA":
            is_all_hiragana = _script(run[start]) == "HIRAGANA"
            is_particle = re.match(_PARTICLES, run[end])
            return is_all_hiragana and not is_particle and _script(run[end]) == "HIRAGANA"
    is_short = end - start <= 2
    return bool(_NAME_GOES_ON.match(run, end) or (is_short and _LONE_AFTER.match(run, end)))
