"""Agreement: how far a queue's reviewers agree, and ruling where they do not."""

import streamlit as st

from ragjury._core import adjudication, queueing
from ragjury._ui import agreement, ruling, shell
from ragjury._ui.markup import heading

with shell.open_page("agreement") as workspace:
    listed = queueing.list_queues(workspace)
    if not listed:
        heading(
            "No labels to compare yet",
            "On the Queues page, give the same items to two or more reviewers.",
        )
        st.stop()
    # Without a link to one: the queue with the most labels to compare.
    usual, _ = max(listed, key=lambda pair: (pair[1].done - pair[1].items, pair[1].done))
    ledger = adjudication.ledger(workspace, st.query_params.get("queue", usual.name))
    if "item" in st.query_params:
        ruling.one_item(ledger, st.query_params["item"])
    else:
        agreement.summary(ledger, [queue.name for queue, _ in listed])
        agreement.disputes(ledger)
