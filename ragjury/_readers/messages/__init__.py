"""Turning chat messages and tool calls, as the frameworks write them, into an agent's steps.

Everything here takes plain lists and mappings, and raises `ValueError` for a value that is not what
it reads. `calls` reads one call or one result, and `chat` puts those of a conversation in order.
"""

from ragjury._readers.messages.calls import arguments_of, is_call, steps_of_calls
from ragjury._readers.messages.chat import steps_of_messages
from ragjury._readers.messages.own_steps import steps_as_written

__all__ = [
    "arguments_of",
    "is_call",
    "steps_as_written",
    "steps_of_calls",
    "steps_of_messages",
]
