"""The demo's agent: a library's desk, with a few tools, that slips as a language model might.

It follows rules and calls no model. Its slips, times and tokens are drawn from a seeded generator.
"""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ragjury._records.steps import Step

SYSTEM_PROMPT = (
    "You are the desk of a research library, and today is 3 March 2025. Use the tools to renew "
    "loans, place holds and book rooms. Never renew a book that another reader has on hold."
)
# Neither of the demo's systems calls a model. Their words count as tokens, for the cost views.
MODEL = "words at a made-up price"
_BOOKS = {
    "Deep Learning": "B-101",
    "Information Retrieval": "B-102",
    "Causal Inference": "B-103",
    "Convex Optimization": "B-104",
    "Bayesian Statistics": "B-105",
    "Speech Processing": "B-106",
    "Graph Theory": "B-107",
    "Linear Algebra": "B-108",
}
_LOANS = {
    "M-204": ["Deep Learning", "Graph Theory"],
    "M-317": ["Causal Inference", "Linear Algebra"],
    "M-552": ["Convex Optimization", "Bayesian Statistics"],
}
_ON_HOLD = "Linear Algebra"
# The calls that change something. A task is done if just the expected ones succeeded.
ACTIONS = ("renew_loan", "place_hold", "book_room")
_COUNTS = {"one": 1, "two": 2, "three": 3, "four": 4, "six": 6}
_TRIES_IN_A_LOOP = 4


@dataclass(frozen=True)
class Habits:
    """How likely the agent is to make each slip where it can, and whether it retries a tool."""

    misreads_afternoon: float
    forgets_second_request: float
    searches_in_a_loop: float
    asks_branch_for_hold: float
    retries: bool


@dataclass
class DeskAgent:
    """The agent in one conversation, in which it remembers the reader and the last book."""

    habits: Habits
    rng: random.Random
    _member: str = ""
    _title: str = ""
    _steps: list[Step] = field(default_factory=list)
    _clock_ms: float = 0

    def __call__(self, question: str) -> dict[str, Any]:
        self._steps = [
            Step(type="message", role="system", content=SYSTEM_PROMPT),
            Step(type="message", role="user", content=question),
        ]
        self._clock_ms = 0
        self._member = _find(r"M-\d+", question) or self._member
        requests = question.split(" Also, ")
        if self._slips(self.habits.forgets_second_request):
            requests = requests[:1]
        answer = " ".join(map(self._handle, requests))
        self._add(Step(type="message", role="assistant", content=answer), answer)
        return {
            "answer": answer,
            "steps": self._steps,
            "model": MODEL,
            "latency_ms": self._clock_ms,
            "input_tokens": sum(step.get("input_tokens", 0) for step in self._steps),
            "output_tokens": sum(step.get("output_tokens", 0) for step in self._steps),
        }

    def _handle(self, request: str) -> str:
        self._title = _find('(?<=")[^"]+(?=")', request) or self._title
        handlers: dict[str, Callable[[str], str]] = {
            "renew": self._renew,
            "hold": self._hold,
            "room": self._book_room,
            "due": self._list_loans,
        }
        return next(handler for cue, handler in handlers.items() if cue in request.lower())(request)

    def _list_loans(self, request: str) -> str:
        loans = self._call("get_loans", member=self._member)
        return " ".join(f"{loan['title']} is due on {_day(loan['due'])}." for loan in loans)

    def _renew(self, request: str) -> str:
        loans = self._call("get_loans", member=self._member)
        loan = next(loan for loan in loans if loan["title"] == self._title)
        if loan["status"] == "on hold for another reader":
            return f"{self._title} is on hold for another reader, so it stays due on 10 March."
        renewed = self._call("renew_loan", book_id=loan["book_id"], weeks=_count("weeks?", request))
        return f"I renewed {self._title}, and it is now due on {_day(renewed['due'])}."

    def _hold(self, request: str) -> str:
        # A title with its edition finds nothing, and the way out is to search without that.
        title = self._title.partition(",")[0]
        if title != self._title and self._slips(self.habits.searches_in_a_loop):
            for _ in range(_TRIES_IN_A_LOOP):
                self._call("search_catalogue", title=self._title)
            return "I could not find that book."
        (book,) = self._call("search_catalogue", title=title)
        branch = _find(r"\w+(?= branch)", request)
        if self._slips(self.habits.asks_branch_for_hold):
            self._call("message_branch", branch=branch, text=f"Please put {title} aside.")
            return f"Your hold is confirmed, and {title} will be waiting for you by Friday."
        self._call("place_hold", member=self._member, book_id=book["book_id"], branch=branch)
        return f"I placed a hold on {title}, to pick up at the {branch} branch."

    def _book_room(self, request: str) -> str:
        hour = int(_find(r"\d+(?= [ap]m)", request))
        if " pm" in request and not self._slips(self.habits.misreads_afternoon):
            hour += 12
        day = int(_find(r"\d+(?= March)", request))
        slot = {"date": f"2025-03-{day:02}", "start": f"{hour:02}:00"}
        arguments = {"member": self._member, "slot": slot, "people": _count("people", request)}
        booking = self._call("book_room", **arguments)
        if booking is None and self.habits.retries:
            booking = self._call("book_room", **arguments)
        if booking is None:
            return "I am sorry, I could not book a room. Please try again later."
        return f"I booked room {booking['room']} on {day} March at {slot['start']}."

    def _slips(self, probability: float) -> bool:
        return self.rng.random() < probability

    def _call(self, name: str, **arguments: Any) -> Any:
        """Run a tool, and return its result, or `None` if it fails."""
        step = Step(type="tool_call", name=name, arguments=arguments)
        self._add(step, json.dumps(arguments))
        if name == "book_room" and self._slips(0.15):
            step["error"] = "The room calendar did not answer within 5 seconds."
            step["duration_ms"] += 5000
            self._clock_ms += 5000
            return None
        result = _run_tool(name, arguments)
        step["result"] = json.dumps(result)
        return result

    def _add(self, step: Step, written: str) -> None:
        """Record a step as a model's work, which reads all the steps before it."""
        read = " ".join(each.get("content") or each.get("result", "") for each in self._steps)
        step["input_tokens"] = len(read.split())
        step["output_tokens"] = len(written.split())
        step["start_ms"] = self._clock_ms
        step["duration_ms"] = self.rng.randint(300, 700) + 20 * step["output_tokens"]
        self._clock_ms += step["duration_ms"]
        self._steps.append(step)


def _run_tool(name: str, arguments: dict[str, Any]) -> Any:
    if name == "get_loans":
        return [
            {
                "book_id": _BOOKS[title],
                "title": title,
                "due": "2025-03-10",
                "status": "on hold for another reader" if title == _ON_HOLD else "renewable",
            }
            for title in _LOANS[arguments["member"]]
        ]
    if name == "search_catalogue":
        title = arguments["title"]
        return [{"book_id": _BOOKS[title], "title": title}] if title in _BOOKS else []
    if name == "renew_loan":
        return {"status": "renewed", "due": f"2025-03-{10 + 7 * arguments['weeks']}"}
    if name == "place_hold":
        return {"status": "hold placed", "pick_up_at": f"{arguments['branch']} branch"}
    if name == "book_room":
        return {"status": "booked", "room": 12 if arguments["people"] > 3 else 4} | arguments[
            "slot"
        ]
    return {"status": "sent"}


def _find(pattern: str, text: str) -> str:
    return match[0] if (match := re.search(pattern, text)) else ""


def _count(noun: str, text: str) -> int:
    return _COUNTS[_find(rf"\w+(?= {noun}\b)", text)]


def _day(date: str) -> str:
    return f"{int(date[-2:])} March"
