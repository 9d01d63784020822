"""Controls: adjudicated items that a queue mixes in, unmarked, to measure each reviewer's accuracy.

1. `choosing` finds adjudicated items that look like a queue's own, and makes them its controls.
2. `dealing` spreads them through each reviewer's items, under ids that tell nothing.
3. `accuracy` compares each reviewer's labels on them with the adjudications.

A control is no item of its queue, and its labels have a table of their own. So no query of items or
labels has to leave them out.
"""
