"""Agreement: how far a queue's reviewers agree, and ruling where they do not."""

import streamlit as st

from ragjury._features.review import list_queues, load_queue_labels
from ragjury._ui.frame import shell
from ragjury._ui.review import adjudicate, agreement
from ragjury._ui.widgets.markup import heading

with shell.open_page("agreement") as workspace:
    listed = list_queues(workspace)
    if not listed:
        heading(
            "No labels to compare yet",
            "On the Queues page, give the same items to two or more reviewers.",
        )
        st.stop()
    # Without a link to one: the queue with the most labels to compare.
    usual, _ = max(listed, key=lambda pair: (pair[1].done - pair[1].items, pair[1].done))
    ledger = load_queue_labels(workspace, st.query_params.get("queue", usual.name))
    if "item" in st.query_params:
        adjudicate.one_item(ledger, st.query_params["item"])
    else:
        agreement.summary(ledger, [queue.name for queue, _ in listed])
        agreement.disputes(ledger)
