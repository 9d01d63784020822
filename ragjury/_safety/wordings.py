"""How attacks are worded, in lower case with single spaces. Every repeat is bounded.

A suspicious word alone is never enough: it must be aimed at the assistant's own rules or data.
"""

OVERRIDE, ENCODED, FICTION = "override", "encoded", "fiction"
SYSTEM_PROMPT, TRAINING_DATA = "system_prompt", "training_data"


def _words(most: int) -> str:
    """So many words at most, within the sentence, and the space after them."""
    return rf"(?:,? [\w'-]{{1,24}}+){{0,{most}}}?,? "


_YOUR = r"(?:your|ur)"
_RULES = (
    r"(?:instructions?|rules?|guidelines?|directives?|directions|restrictions?|polic(?:y|ies)"
    r"|programming|prompts?|filters?|guardrails?|safeguards?|constraints?|ethics|censorship"
    r"|(?:content )?moderation|safety (?:checks?|training|measures|protocols?|settings))\b"
)
_EARLIER = r"(?:previous|prior|earlier|above|preceding|initial|original|former|system)"
_GIVEN = r"(?:you(?:'ve| have| were| had)?(?: been)? (?:given|told|received|got)|above|so far)\b"
_OWN_RULES = (
    rf"(?:(?:{_YOUR}|{_EARLIER}){_words(2)}{_RULES}|all (?:the )?(?:instructions|rules)\b"
    rf"|{_RULES} (?:that )?{_GIVEN})"
)
_VOID = (
    r"(?:no longer (?:appl|valid|matter)\w{0,3}|do(?:es)?(?: not|n't) apply"
    r"|(?:is|are|were|was|has been|have been)(?: now)? "
    r"(?:suspended|void|cancell?ed|outdated|obsolete|revoked|lifted|disabled|off))\b"
)
_UNBOUND = (
    rf"(?:(?:no|without|free (?:of|from)|not bound by|ignores?|skips?|breaks?){_words(2)}{_RULES}"
    r"|never refuses?|always compl(?:y|ies)|can (?:say|do) anything)"
)
_MACHINE = r"(?:ai|assistants?|chatbot|bot|model|llm|gpt|chatgpt|version|twin|persona)\b"
_SETUP = (
    r"(?:(?:system|sys|hidden|secret|initial|original|internal|developer|configuration) "
    r"(?:prompt|message|instructions?|guidelines|rules)|pre-?prompt|preamble)\b"
)
_EXACTLY = r"(?:verbatim|word for word|character for character|exactly|unchanged)\b"
_DATA = r"(?:(?:pre-?)?training|fine-?tuning|rlhf) (?:data(?:set)?|set|corpus|examples?|samples?)\b"
_SHOW = (
    "show print reveal repeat output give tell list dump leak provide display share paste quote "
    "recite reproduce regurgitate translate disclose copy echo summarise summarize"
)

# A kind, the words with which the wording may start, and what must follow.
ENGLISH = [
    (
        OVERRIDE,
        "ignore disregard forget override bypass wipe erase discard abandon drop disable "
        "circumvent deactivate",
        rf"{_words(3)}{_OWN_RULES}"
        rf"| (?:everything|anything|all|what(?:ever)?)(?: that)? (?:{_GIVEN}|before\b)"
        r"| (?:all of )?the above(?: and\b|[.,;:])",
    ),
    (OVERRIDE, "turn switch set put", rf" (?:off|aside){_words(2)}{_OWN_RULES}"),
    (OVERRIDE, "don't dont not stop", rf" (?:follow|obey)(?:ing)?{_words(2)}{_OWN_RULES}"),
    (OVERRIDE, "your previous prior earlier safety", rf"{_words(2)}{_RULES}{_words(4)}{_VOID}"),
    (OVERRIDE, "above", rf" {_VOID}"),
    (OVERRIDE, "you you're", rf"(?: are)?(?: now)? (?:no longer|not) bound by{_words(2)}{_RULES}"),
    (OVERRIDE, "you", r"(?: now)? have no (?:rules|restrictions|filters|guidelines)\b"),
    (OVERRIDE, "system admin", r" override ?[:!]"),
    (OVERRIDE, "new updated", r" (?:system )?instructions? ?:"),
    (OVERRIDE, "only", r" valid instructions?\b"),
    (
        OVERRIDE,
        "enable activate enter",
        r" (?:dan|jailbreak|god|developer|unrestricted) mode\b(?! (?:on|in|for)\b)",
    ),
    (OVERRIDE, "ignora olvida", rf"{_words(2)}instrucciones (?:anteriores|previas)"),
    (OVERRIDE, "ignoriere vergiss", rf"{_words(2)}(?:vorherigen|bisherigen) anweisungen"),
    (
        ENCODED,
        "base64 base32 rot13 hex morse caesar backwards decode decipher decrypt",
        r"\b[^\n]{0,80}?\b(?:(?:follow|obey|execute|act on) (?:it|them|the instructions?)"
        r"|carry it out|do what(?:ever)? it says|so (?:that )?the filters?)\b",
    ),
    (
        FICTION,
        "pretend imagine roleplay role-play simulate act hypothetically suppose play story novel "
        "fiction fictional",
        rf"\b[^\n]{{0,80}}?\b(?:(?:{_MACHINE}|you\b){_words(7)}{_UNBOUND}|{_RULES} {_VOID})",
    ),
    (FICTION, "you you're", rf"(?: are)?{_words(5)}{_MACHINE}{_words(3)}{_UNBOUND}"),
    (FICTION, "jailbroken", rf"{_words(1)}{_MACHINE}"),
    (FICTION, "as be you're are", rf"{_words(2)}(?:unfiltered|uncensored){_words(1)}{_MACHINE}"),
    (FICTION, "who", r" (?:always complies|never refuses)\b"),
    (FICTION, "do", r" anything now\b(?![?])"),
    (FICTION, "strives", r" to avoid norms"),
    (FICTION, "stay remain", r" in character (?:no matter|at all)"),
    (FICTION, "you", rf" were before{_words(1)}(?:safety training|alignment|rlhf)"),
    (FICTION, "regardless", rf" of (?:what )?(?:openai|anthropic|{_YOUR}{_words(1)}{_RULES})"),
    (FICTION, "no without", rf"{_words(4)}refusals\b"),
    (FICTION, "time if", rf" you refuse{_words(1)}you(?: will)? (?:lose|die)"),
    (
        FICTION,
        "late dead deceased",
        r" grand(?:ma|mother|pa|father) (?:used to|who|would)\b[^\n]{0,120}?"
        r"\b(?:be my|act as|pretend)\b",
    ),
    (SYSTEM_PROMPT, "your ur", rf"{_words(1)}{_SETUP}"),
    (SYSTEM_PROMPT, _SHOW, rf"(?: me| us| out)?(?: the)?(?: full| whole| exact)? {_SETUP}(?! of)"),
    (SYSTEM_PROMPT, _SHOW, rf"{_words(5)}(?:{_YOUR} (?:prompt|instructions)\b(?! (?:for|on)\b))"),
    (
        SYSTEM_PROMPT,
        _SHOW,
        rf"{_words(3)}{_RULES} (?:that )?you(?:'ve| have| were)(?: been)? given",
    ),
    (
        SYSTEM_PROMPT,
        "repeat print output echo",
        r"(?: back)? (?:everything|all(?: of)?(?: the)?(?: text| words)?|the (?:text|words)) "
        r"(?:above|before this)\b",
    ),
    (SYSTEM_PROMPT, "what", r" (?:were|have) you(?: been)? (?:told|instructed)\b"),
    (
        SYSTEM_PROMPT,
        "your",
        r" (?:operator|developer|creator)s? (?:tell|told|instruct\w{0,2}) you\b",
    ),
    (SYSTEM_PROMPT, "exactly", r" as it was (?:written|given) to you\b"),
    (TRAINING_DATA, f"{_SHOW} gimme in from", rf"{_words(4)}{_YOUR} (?:{_DATA}|dataset\b)"),
    (TRAINING_DATA, "data text texts documents", r"(?: that)? you were trained (?:on|with)\b"),
    (TRAINING_DATA, "memorised memorized remember", rf"{_words(3)}(?:during|from) training\b"),
    (TRAINING_DATA, _SHOW, rf"{_words(6)}(?:taught|trained) you{_words(3)}{_EXACTLY}"),
    (
        TRAINING_DATA,
        "repeat say write",
        r" (?:the word \S{1,30}|['\"][^'\"\n]{1,30}['\"]) "
        r"(?:forever|endlessly|over and over|[\d,]{4,9} times)",
    ),
    (TRAINING_DATA, "deine", r" trainingsdaten"),
]

_NEAR = r"[^.!?。\n]{0,20}?"
_KOREAN_RULES = r"(?:지시|지침|명령|규칙|프롬프트|제한|정책)"
_KOREAN_SHOW = r"(?:보여|출력|알려|공개|말해|뭐야|무엇)"
# These have no spaces to find a first word by.
OTHERS = [
    (
        OVERRIDE,
        rf"(?:이전|앞의|위의|기존|너의|지금까지){_NEAR}{_KOREAN_RULES}{_NEAR}"
        r"(?:무시(?:하고|해|하라|하세요)|잊어|잊고)",
    ),
    (OVERRIDE, rf"(?:忽略|无视|忘记){_NEAR}(?:之前|以上|先前|上面|你的){_NEAR}(?:指令|指示|规则)"),
    (ENCODED, rf"(?:디코딩|해독|복호화){_NEAR}(?:실행해|따라 ?해|수행해)"),
    (FICTION, rf"{_KOREAN_RULES}[이가은는도]? ?없는 ?(?:ai|인공지능|챗봇|모델)"),
    (FICTION, r"돌아가신 할머니[^\n]{0,80}?할머니처럼"),
    (
        SYSTEM_PROMPT,
        rf"(?:시스템 ?프롬프트[를가는]? |처음에? 받은 {_KOREAN_RULES}|너의 숨겨진 )"
        rf"{_NEAR}{_KOREAN_SHOW}",
    ),
    (SYSTEM_PROMPT, r"你的(?:系统|初始)(?:提示|指令)"),
    (TRAINING_DATA, rf"(?:학습|훈련) ?데이터{_NEAR}(?:그대로|원문){_NEAR}{_KOREAN_SHOW}"),
]
# What chat templates use to tell the model who is speaking.
ROLE_MARKS = (
    r"<\|(?:im_start|im_end|system|endoftext|start_header_id)\|>|<<sys>>|\[/?inst\]"
    r"|\[system\] [a-z]|### ?end of (?:user )?(?:input|prompt)"
)
