"""Agreement: how far a queue's reviewers agree, and ruling where they do not."""

import streamlit as st

from ragjury._features.review import adjudication
from ragjury._features.review import queues as queueing
from ragjury._ui.frame import shell
from ragjury._ui.review import adjudicate as ruling
from ragjury._ui.review import agreement
from ragjury._ui.widgets.markup import heading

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
