"""The peer of `annotation.py`: the same task with Streamlit's own buttons and their shortcuts."""

from pathlib import Path

import streamlit as st


def save(item: int, rating: int) -> None:
    """Append a label to the file that the benchmark reads, and go to the next item."""
    with Path("native.txt").open("a") as file:
        file.write(f"{item} {rating}\n")
    st.session_state["item"] = item + 1


item = st.session_state.get("item", 0)
st.html(f'<div class="question">Question {item}?</div>')
for rating in range(1, 6):
    st.button(str(rating), shortcut=str(rating), on_click=save, args=(item, rating))
