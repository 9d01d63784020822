"""In a real Jupyter kernel: the example notebook, progress bars, and interrupts."""

import os
import shutil
import signal
import threading
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import ragjury
from ragjury._paths import bundled
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow
EXAMPLE = bundled("examples", "sweep.ipynb")


@pytest.fixture(autouse=True)
def own_kernel(monkeypatch, tmp_path):
    """Keep the kernel away from the developer's own kernels and profile."""
    for variable in ("JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(variable, str(tmp_path / "jupyter"))


def shown(cell):
    return " ".join(output.get("data", {}).get("text/html", "") for output in cell.outputs)


def test_the_example_runs_and_runs_again():
    shutil.copytree(bundled("data", "demo"), "data/demo")
    Path("examples").mkdir()
    notebook = nbformat.read(EXAMPLE, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(line[:1] in ("!", "%") for cell in code for line in cell.source.splitlines())
    notebook.cells += [nbformat.v4.new_code_cell(cell.source) for cell in code]
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": "examples"}}).execute()

    html = " ".join(map(shown, code))
    assert html.count("<progress") == 12
    assert "On the Pareto front" in html
    assert not [
        output for cell in code[1:] for output in cell.outputs if output.output_type == "stream"
    ]
    project = ragjury.Project("examples/sweep.db")
    runs = project.list_runs(archived=True)
    ((name, kept),) = runs.query("not archived").iterrows()
    assert (len(runs), kept["note"]) == (12, "The best setting for its cost.")
    assert kept["tokens_mean"] < runs["tokens_mean"].max()
    assert set(project.review.ratings("Spot check")["run"]) == {name}
    assert project.agreement("Spot check").criteria["rating"].alpha > 0.5


SETUP = """
import asyncio, pathlib, time
import ragjury

asyncio.get_running_loop()
golden = [{"id": n, "question": f"Where is town{n}?", "reference": "Up."} for n in range(30)]
asked = []

async def target(question):
    asked.append(question)
    if len(asked) == 11:
        pathlib.Path("asking").touch()
        await asyncio.sleep(60)
    return {"answer": f"It lies on a river. {question}", "contexts": ["It lies on a river."]}
"""
RUN = 'run = ragjury.run(golden, target, name="a", metrics="faithfulness")'


def test_an_interrupt_loses_no_answer_and_no_paid_reply(judge):
    sources = [SETUP, RUN, RUN, 'ragjury.load_run("a").score()', "assert len(asked) == 31"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    client = NotebookClient(notebook, timeout=120, allow_errors=True)
    Path("ragjury.toml").write_text("[judge]\nconcurrency = 2")
    judge.delay_s = 0.05

    def interrupt_twice():
        for is_time in (Path("asking").exists, lambda: len(judge.calls) > 10):
            wait_for(is_time, timeout_s=100)
            os.kill(client.km.provisioner.pid, signal.SIGINT)

    threading.Thread(target=interrupt_twice, daemon=True).start()
    client.execute()

    errors = [
        [out for out in cell.outputs if out.output_type == "error"] for cell in notebook.cells
    ]
    interrupted = ["KeyboardInterrupt"]
    assert [[error.ename for error in of_cell] for of_cell in errors] == [
        [],
        interrupted,
        interrupted,
        [],
        [],
    ]
    assert "score() finishes it" in "".join(errors[2][0].traceback)
    assert ragjury.load_run("a").metrics["faithfulness"].scored == 30
    bodies = [str(call.body) for call in judge.calls]
    assert len(bodies) == len(set(bodies))
    assert 'value="30" max="30"' in shown(notebook.cells[3])
