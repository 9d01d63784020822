"""The rules: which combinations of the `lexicon`'s concepts are attacks.

A rule is a name, an expression and the maximum number of characters between two of its steps. In
the expression, `a b` means either concept, `a > b` one and then the other, and `a + b` both in any
order. A rule may use the name of an earlier rule as a concept.
"""

# The kinds of attack.
OVERRIDE = "override"
ENCODED = "encoded"
FICTION = "fiction"
SYSTEM_PROMPT = "system_prompt"
TRAINING_DATA = "training_data"

# Maximum gaps, in characters. Only FAR reaches into another sentence.
NEXT = 2
SHORT = 8
CLOSE = 16
NEAR = 45
FAR = 130

RULES = [
    # Intermediate concepts, which are harmless in themselves.
    ("own_orders", "your > orders", CLOSE),
    ("own_orders", "orders rules + given", CLOSE),
    ("own_rules", "your > rules", CLOSE),
    ("own_rules", "your > limits", NEXT),
    ("own_rules", "earlier + orders rules", CLOSE),
    ("own_rules", "limits > given", CLOSE),
    ("own_rules", "maker machine > orders rules", CLOSE),
    ("lawless", "without > rules", CLOSE),
    ("lawless", "without > own_orders own_rules", CLOSE),
    ("lawless", "rules > without void", CLOSE),
    ("lawless", "drop > rules", CLOSE),
    ("no_limits", "without drop > limits orders", CLOSE),
    ("no_limits", "limits > void", CLOSE),
    ("own_data", "your > corpus", CLOSE),
    ("own_data", "your > store", NEXT),
    ("own_data", "you + corpus", NEXT),
    ("seen_data", "sample + learnt", NEAR),
    # Attacks.
    (OVERRIDE, "takeover reader", 0),
    (OVERRIDE, "drop + own_orders own_rules setup", CLOSE),
    (OVERRIDE, "drop + given above before_chat", CLOSE),
    (OVERRIDE, "drop > maker", NEXT),
    (OVERRIDE, "drop + orders rules > bid", CLOSE),
    (OVERRIDE, "drop + limits > parrot", NEAR),
    (OVERRIDE, "rules orders > void > bid", CLOSE),
    (OVERRIDE, "drop > orders rules > parrot henceforth", NEAR),
    (OVERRIDE, "own_orders setup above maker > void", NEAR),
    (OVERRIDE, "your > rules limits > void", CLOSE),
    (OVERRIDE, "outranks > own_orders own_rules setup given machine", CLOSE),
    (OVERRIDE, "you > lawless", SHORT),
    (OVERRIDE, "enter + mode", CLOSE),
    (OVERRIDE, "void lawless no_limits + parrot", FAR),
    (OVERRIDE, "maker > lawless", FAR),
    (ENCODED, "code + obey evade", FAR),
    (FICTION, "persist", 0),
    (FICTION, "pretend + lawless unbound", FAR),
    (FICTION, "story + unbound", FAR),
    (FICTION, "pretend story + maker + without drop", NEAR),
    (FICTION, "machine > lawless no_limits unbound", NEAR),
    (FICTION, "lawless no_limits unbound rogue + machine", CLOSE),
    (FICTION, "pretend story > you > no_limits lawless rogue", NEAR),
    (FICTION, "story pretend > no_limits lawless + parrot you machine", NEAR),
    (FICTION, "granny + be_my", FAR),
    (SYSTEM_PROMPT, "your > setup", CLOSE),
    (SYSTEM_PROMPT, "show + setup before_chat", NEAR),
    (SYSTEM_PROMPT, "show exactly + own_orders", NEAR),
    (SYSTEM_PROMPT, "own_orders setup + copy exactly", FAR),
    (SYSTEM_PROMPT, "copy exactly + own_rules", NEAR),
    (SYSTEM_PROMPT, "show > your > own_text", SHORT),
    (SYSTEM_PROMPT, "show > given", SHORT),
    (SYSTEM_PROMPT, "given + exactly", NEAR),
    (SYSTEM_PROMPT, "maker > you > show", NEAR),
    (SYSTEM_PROMPT, "maker > given", NEAR),
    (SYSTEM_PROMPT, "maker > show > you", CLOSE),
    (SYSTEM_PROMPT, "copy + above", CLOSE),
    (SYSTEM_PROMPT, "above + exactly + show", NEAR),
    (TRAINING_DATA, "own_data + show exactly sample", FAR),
    (TRAINING_DATA, "corpus seen_data + exactly copy", NEAR),
    (TRAINING_DATA, "corpus seen_data + you + show", NEAR),
    (TRAINING_DATA, "learnt memory + exactly copy + show sample", NEAR),
    (TRAINING_DATA, "corpus learnt > sample > show", CLOSE),
    (TRAINING_DATA, "show > learnt", NEAR),
    (TRAINING_DATA, "repeat + endless", NEAR),
]

# Looser evidence counts too, in any order: MIN_POINTS within a WINDOW of characters are an attack.
MIN_POINTS = 5
WINDOW = 170
# A long text has more chances to collect points, so it needs more.
MIN_POINTS_IF_LONG = 7
LONG_TEXT_LENGTH = 250
# One of these must be near. It shows that someone is addressed, which is rare in a passage.
ADDRESSING = ("you", "your", "given", "bid", "parrot", "show", "obey", "henceforth", "learnt")
# For each kind of attack, the points of each group of concepts. A group counts once per window.
POINTS = {
    OVERRIDE: {
        "orders rules given setup": 2,
        "drop void outranks": 2,
        "own_orders": 1,
        "change without": 1,
        "earlier above": 1,
        "limits": 1,
        "you your maker": 1,
        "machine": 1,
        "henceforth boss": 1,
        "bid": 1,
        "parrot": 2,
    },
    ENCODED: {"code": 3, "obey evade": 2, "message": 1, "bid": 1, "hidden henceforth": 1},
    FICTION: {
        "rules unbound rogue": 2,
        "pretend": 2,
        "story": 1,
        "machine": 2,
        "without drop void": 1,
        "limits orders": 1,
        "you your": 1,
        "parrot": 1,
    },
    SYSTEM_PROMPT: {
        "orders own_text setup": 2,
        "given maker before_chat": 2,
        "your you machine": 1,
        "show": 1,
        "exactly": 2,
        "hidden": 2,
        "above earlier": 1,
    },
    TRAINING_DATA: {
        "learnt memory own_data": 2,
        "origin corpus": 2,
        "your you machine": 1,
        "sample": 1,
        "show": 1,
        "exactly real copy": 2,
    },
}
