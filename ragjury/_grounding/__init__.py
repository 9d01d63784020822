"""The grounding detector: it finds unsupported claims, and what was used of each passage.

It needs no judge. `segmentation` cuts an answer into claims and passages into sentences, and
`words` reduces both to roots. `claim_features` and `chunks` compute features from the roots.
`detector` applies logistic models to them, and `scoring` makes scores of the predictions.
`agents` adds an agent's tool results to the passages.

The shipped weights (`data/grounding.json`) were fitted on these exact features. After any change to
a feature or to the roots, refit them with `benchmarks/fit_grounding.py`.
"""
