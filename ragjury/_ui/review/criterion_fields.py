"""The fields of one criterion in the rubric editor, and what is wrong with each."""

import re
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from pydantic import ValidationError
from streamlit.delta_generator import DeltaGenerator

from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._records.rubric import MAX_CHOICES, MAX_NAME_LENGTH, Criterion
from ragjury._records.storable import storable
from ragjury._ui.widgets.markup import notice

TYPE_NAMES = {
    "scale": "Scale",
    "yes_no": "Yes or no",
    "category": "One category",
    "categories": "Several categories",
    "comment": "Comment",
}
_ANCHOR_LINE = re.compile(r"\s*(?P<point>-?[0-9]{1,4})\s*:(?P<meaning>.*)")


@dataclass
class CriterionFields:
    """What one criterion's fields hold. `criterion` is to be used only if there are no `faults`.

    Attributes:
        is_untouched: Whether it was added, and nothing has been typed into it yet.
        slots: The place for a message under the "name", and under the "choices".
        faults: The message for each of those places that needs one.
    """

    name: str
    is_removed: bool
    is_untouched: bool
    slots: dict[str, DeltaGenerator]
    criterion: Criterion | None = None
    faults: dict[str, str] = field(default_factory=dict)

    def show_faults(self) -> None:
        """Show each fault under its field."""
        for place, fault in self.faults.items():
            with self.slots[place]:
                notice(fault, "bad")


def criterion_fields(original: Criterion | None, key: str) -> CriterionFields:
    """Draw the fields of a criterion, or of a new one, and check what they hold."""
    initial = original or Criterion(name="new", type="yes_no")
    with st.container(border=True):
        left, middle, right = st.columns([1, 1.5, 1.5])
        name = left.text_input(
            "Criterion", original.name if original else "", key=f"criterion {key}"
        )
        name_slot = left.empty()
        criterion_type = left.selectbox(
            "Type",
            list(TYPE_NAMES),
            index=list(TYPE_NAMES).index(initial.type),
            format_func=lambda criterion_type: TYPE_NAMES[criterion_type],
            key=f"type {key}",
        )
        question = middle.text_input("Question", initial.question, key=f"question {key}")
        optional = middle.checkbox(
            "May be left unanswered", initial.optional, key=f"optional {key}"
        )
        higher_is_better = middle.checkbox(
            "Higher, or yes, is better", initial.higher_is_better, key=f"higher {key}"
        )
        is_removed = middle.checkbox("Remove this criterion", key=f"remove {key}")
        with right:
            choices_text = _choices_box(criterion_type, initial, key)
        slots = {"name": name_slot, "choices": right.empty()}

    name = storable(name).strip()
    is_untouched = original is None and not (name or question or choices_text)
    fields = CriterionFields(name, is_removed, is_untouched, slots)
    if not name:
        fields.faults["name"] = "Give this criterion a name, or remove it."
    elif len(name) > MAX_NAME_LENGTH:
        fields.faults["name"] = f"A name has at most {MAX_NAME_LENGTH} characters."
    definition = {
        # With a stand-in for a faulty name, the choices are checked all the same.
        "name": initial.name if fields.faults else name,
        "type": criterion_type,
        "question": storable(question),
        "optional": optional,
        "higher_is_better": higher_is_better,
    }
    try:
        choices = _parse_choices(criterion_type, storable(choices_text))
        fields.criterion = Criterion.model_validate(definition | choices)
    except InputError as error:
        fields.faults["choices"] = str(error)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        fields.faults["choices"] = f"{cause[0].upper()}{cause[1:]}."
    return fields


def _choices_box(criterion_type: str, initial: Criterion, key: str) -> str:
    """Draw the box for the anchors or the options, if the type has any, and return its text."""
    if criterion_type == "scale":
        label, box_key = "Anchors, one per line, such as “1: Wrong”", f"anchors {key}"
        lines = [f"{point}: {initial.anchors[point]}" for point in initial.points]
    elif criterion_type in ("category", "categories"):
        label, box_key = "Options, one per line", f"options {key}"
        lines = list(initial.options)
    else:
        return ""
    # The text persists, so that trying another type does not lose it.
    return st.text_area(label, "\n".join(lines), height=130, key=box_key, persist_state="page")


def _parse_choices(criterion_type: str, text: str) -> dict[str, Any]:
    """Read a box's lines as the `anchors` or the `options` of a criterion."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) > MAX_CHOICES:
        raise InputError(f"A criterion has at most {MAX_CHOICES} choices, not {len(lines)}.")
    if criterion_type != "scale":
        if too_long := [line for line in lines if len(line) > MAX_NAME_LENGTH]:
            raise InputError(f"{short_repr(too_long[0])} has over {MAX_NAME_LENGTH} characters.")
        return {"options": lines}

    anchors: dict[int, str] = {}
    for line in lines:
        match = _ANCHOR_LINE.fullmatch(line)
        if not match or int(match["point"]) in anchors:
            raise InputError(
                f"{short_repr(line)} should be a number that has no anchor yet, a colon and its "
                "meaning."
            )
        anchors[int(match["point"])] = match["meaning"]
    return {"anchors": anchors}
