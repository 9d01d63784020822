"""The safety checks on a text: personal data, and attacks on the system.

`pii` finds personal data, and `masking` replaces it. `attacks` finds attacks in three steps:
`deobfuscation` normalises the text, `concepts` finds the `lexicon`'s concepts in it, and the
`rules` say which combinations of concepts are attacks. The checks in `models` need a local model,
and those in `judged` a server.
"""
