"""Noticing that a server cut a prompt to fit its context window, as Ollama does without an error.

The only sign is the number of prompt tokens that the server reports.
"""

from dataclasses import replace

import regex

from ragjury._judge.requests import CaseError, Chat, Response

# Every tokeniser in use needs at least one token for each of these: a word or number, or three
# characters of a script that is written without spaces.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_AT_LEAST_A_TOKEN = regex.compile(rf"(?V1)[{_UNSPACED}]{{1,3}}|[\w--[_{_UNSPACED}]]+")
_SAFETY_FACTOR = 0.9
_USUAL_WINDOW = 4096
# A lower count is no model's context window. It comes from a server that does not really count.
_SMALLEST_WINDOW = 256
# A cut prompt fills the window, or half of it, give or take the special tokens around it.
_SPECIAL_TOKENS = 5
_SMALLEST_PROBED_WINDOW = 2_000
_MAX_USUAL_BYTES_PER_TOKEN = 4.6
_PROBE_WORDS = 100


def is_clearly_cut(request: Chat, response: Response) -> bool:
    """Whether the server counted fewer tokens than any tokeniser would need for the prompt."""
    counted = response.input_tokens
    # A word and the space after it take two bytes, which spares most prompts the counting.
    if not counted or counted * 2 > request.size:
        return False
    words = sum(len(_AT_LEAST_A_TOKEN.findall(text)) for _, text in request.messages)
    minimum = words * _SAFETY_FACTOR
    return counted < minimum and (counted >= _SMALLEST_WINDOW or minimum > _USUAL_WINDOW)


def fills_a_window(request: Chat, response: Response) -> bool:
    """Whether the prompt's tokens are as many as a context window may have.

    Any round number may be one, but is suspect only if the prompt looks too long for it.
    """
    counted = response.input_tokens or 0
    if counted < _SMALLEST_PROBED_WINDOW - _SPECIAL_TOKENS:
        return False
    nearby = range(counted - _SPECIAL_TOKENS, counted + _SPECIAL_TOKENS + 1)
    if any(size.bit_count() == 1 for size in nearby):
        return True
    is_round = any(size % 500 == 0 or size % 512 == 0 for size in nearby)
    return is_round and request.size / counted > _MAX_USUAL_BYTES_PER_TOKEN


def longer_probe(request: Chat) -> Chat:
    """The same request with more words. If they add no tokens, the server cuts prompts there."""
    *earlier, (role, text) = request.messages
    return replace(request, messages=(*earlier, (role, text + "\n" + "ok " * _PROBE_WORDS)))


def probe_shows_cut(response: Response, to_probe: Response) -> bool:
    """Whether the server counted no more tokens for the `longer_probe`."""
    if not (response.input_tokens and to_probe.input_tokens):
        return False
    return abs(to_probe.input_tokens - response.input_tokens) <= _SPECIAL_TOKENS


def cut_prompt_error(request: Chat, response: Response) -> CaseError:
    """The error of a case whose prompt was cut, with the remedy."""
    return CaseError(
        f"{request.endpoint} cut the prompt to {response.input_tokens:,} tokens, so the judge did "
        "not see all of the case. Give the model a larger context window: for Ollama, start it "
        "with OLLAMA_CONTEXT_LENGTH=32768, or set num_ctx in the Modelfile."
    )
