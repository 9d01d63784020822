"""What is asked of a release. The tests ask the same again, from the copy in its recording."""

from tests.compatibility.recorder.filling import SAMPLED_QUEUES

_WINDOW = "chat@2026-03-01..2026-03-04"

# Commands that only read the store. Their values must stay the same.
READING_COMMANDS = [
    "runs",
    "show base --by region",
    "show judged",
    "show live",
    "compare base candidate --by region --metrics token_f1,mrr",
    "gate candidate --criteria criteria.toml --baseline base",
    "failures base",
    "safety risky",
    "export base exported.jsonl",
    "export judged exported.jsonl",
    "dataset list",
    "dataset diff towns",
    "dataset export towns exported.jsonl",
    "review list",
    "review export random exported.jsonl",
    "review export 'Quick ratings' exported.jsonl",
    "review export passages exported.jsonl",
    "review agreement random",
    "review agreement pairs",
    *(
        f"review estimate '{queue}' --run base --criterion rating --metric token_f1"
        for queue in [*SAMPLED_QUEUES, "random", "Quick ratings"]
    ),
    "review estimate imported --run base --criterion faithfulness --metric token_f1",
    "review estimate 'chat feedback' --run chat --criterion thumbs_up --metric context_adherence",
    "stream list",
    f"stream show {_WINDOW}",
    "stream reports chat",
    "show spent",
    "people list",
    "mappings",
    "tune study.toml --resume",
]

# The other commands that have --json, in an order that works. Their keys must stay the same.
OTHER_COMMANDS = [
    "metrics",
    "review align imported",
    "calibrate --queue imported",
    "calibrate --reset",
    "evaluate base.jsonl --golden towns@1 --name again --metrics mrr,labels --by region",
    "score again --metrics exact_match",
    "score again --metrics faithfulness --estimate",
    "run --golden towns@1 --target guide --name asked --metrics mrr",
    "compare chat@2026-03-01..2026-03-02 chat@2026-03-03.. --metrics context_adherence",
    "report risky --out report",
    "tune every_key/study.toml",
    "tune every_key/study.toml --roll-back",
    "safety risky --confirm r1",
    "stream create another",
    "stream token another",
    "stream sample chat --dataset sampled --size 3 --embeddings words",
    "drift chat base --embeddings words",
    "review create another --run again --rubric rubric.toml --sample 3",
    "review import ratings.jsonl --queue again",
    "dataset import golden.jsonl --name another",
    "dataset set another --primary mrr",
    "set again --param top_k=5 --note Again",
    "dataset set towns --baseline again",
    "pareto --dataset towns",
    "side-by-side base again",
    "rename again once-more",
    "archive once-more",
    "delete asked",
    "dataset withdraw another@1",
    "dataset withdraw another@1 --undo",
    "preview base.jsonl --golden towns@1",
    "dataset generate corpus.jsonl --name written --size 2 --estimate",
    "dataset generate corpus.jsonl --name written --size 2 --yes",
    "people invite reviewer-d",
    "diagnose store",
    "backup another.db",
]
# Each of these needs another database.
RESTORE, DIAGNOSE_POSTGRES = "restore another.db", "diagnose towns"

_SPAN = {
    "traceId": "0af7651916cd43dd8448eb211c80319c",
    "spanId": "b7ad6b7169203331",
    "name": "answer",
    "startTimeUnixNano": "1772323200000000000",
    "endTimeUnixNano": "1772323201000000000",
    "attributes": [
        {"key": "openinference.span.kind", "value": {"stringValue": "CHAIN"}},
        {"key": "input.value", "value": {"stringValue": "Which river?"}},
        {"key": "output.value", "value": {"stringValue": "River1."}},
    ],
}
HTTP_REQUESTS = [
    {"route": "/v1/records", "body": {"id": "new", "question": "Which?", "answer": "This."}},
    {"route": "/v1/records", "body": [{"id": "t1", "question": "Again?", "answer": "Yes."}, 7]},
    {
        "route": "/v1/feedback",
        "body": {"id": "new", "thumbs_up": True, "clicked": "a", "report": "No", "event_id": "e1"},
    },
    {"route": "/v1/traces", "body": {"resourceSpans": [{"scopeSpans": [{"spans": [_SPAN]}]}]}},
    {"route": "/v1/records", "body": {}, "token": "rj_wrong"},
]


def page_urls(disputed_item):
    """Every page, and every view that looks at further query parameters."""
    return [
        "/?run=candidate",
        "/runs?run=base&metric=mrr&tag=region&queue=all",
        "/compare?base=base&run=candidate&metric=mrr&tag=region",
        "/failures?run=base",
        "/cases?run=base&metric=mrr&tag=region&value=north&order=best&only=rated",
        "/cases?run=judged&case=t1",
        "/metrics?run=risky",
        "/metrics?run=base&view=labels",
        "/metrics?run=base&view=operations",
        "/review",
        "/review?queue=unlabelled",
        "/queues",
        "/queues?new=1&run=base",
        "/rubrics?rubric=Town answers",
        "/agreement?queue=random",
        f"/agreement?queue=random&item={disputed_item}",
        "/alignment?queue=all",
        "/datasets",
        "/datasets?dataset=towns&view=changes",
        "/datasets?dataset=towns&view=versions",
        "/datasets?dataset=towns&view=promote",
        "/datasets?dataset=towns&view=add",
        "/datasets?view=generate",
        "/import",
        "/import?view=live",
        "/import?view=ratings",
        "/scoring?run=judged",
        "/tuning?study=deeper",
        "/monitoring?stream=chat&period=..",
        "/monitoring?stream=chat&period=..&view=drift",
        "/monitoring?stream=chat&period=..&view=reports",
        "/safety?run=risky",
        "/safety?run=risky&view=out_of_scope",
        "/database?database=store",
        "/people",
    ]
