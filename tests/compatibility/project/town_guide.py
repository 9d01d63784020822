"""The system under test in a recording, and the proposer of its studies.

The variable INTERRUPT, set to "run" or "study", has them press Ctrl+C part of the way through.
"""

import _thread
import os
import re
import time


def answer(question, corpus=None, top_k=1, **other_parameters):
    number = int("".join(re.findall(r"\d", question)) or 0)
    passages = [f"town{number}"] if top_k > 1 or number % 4 == 0 else ["town99"]
    reply = {"answer": f"river{number}", "context_ids": passages}
    if os.environ.get("INTERRUPT") == "run":
        reply["answer"] = "Given before the interruption"
        if number == 10:
            _thread.interrupt_main()
            time.sleep(1)
    return reply


def propose(parameters, round):
    if os.environ.get("INTERRUPT") == "study" and round > 1:
        raise KeyboardInterrupt
    return {"top_k": parameters["top_k"] + 1}
