"""Reading the spans of one trace as a case.

`spans` reads OTLP's form of a span, and `openinference` and `gen_ai` say what its attributes mean.
From those spans, `timeline` makes the steps and `exchange` finds the question and the answer.
"""

from ragjury._readers.formats.tracing.case import TraceCase, case_of_trace, read_span
from ragjury._readers.formats.tracing.spans import Span

__all__ = ["Span", "TraceCase", "case_of_trace", "read_span"]
