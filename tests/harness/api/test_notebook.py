"""The example notebook runs in a real kernel, and an edit to one of its classes never gives a stale score."""

import json
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[3] / "examples" / "notebook.ipynb"
REPORT = """
import json
errors = results.scores.query("metric == 'mae'").set_index("model")["value"].to_dict()
print(json.dumps({"run": results.fits_run, **errors}))
"""


@pytest.mark.slow
def test_the_notebook_shows_progress_and_the_leaderboard_and_refits_what_was_edited(tmp_path):
    notebook = nbformat.read(NOTEBOOK, 4)
    cells = {cell.id: cell for cell in notebook.cells}
    estimator, model, again = cells["estimator"].source, cells["model"].source, cells["evaluate"].source + REPORT
    edits = [
        estimator + "\n" + model,
        estimator.replace("return np.polyval(", "return 50 + np.polyval("),
        model.replace("series.std(axis=0)", "series.mean(axis=0)"),
    ]
    added = [nbformat.v4.new_code_cell(source) for source in (REPORT, *(f"{edit}\n{again}" for edit in edits))]
    notebook.cells += added
    messages = []

    class Client(NotebookClient):
        def process_message(self, msg, cell, cell_index):
            messages.append(msg["content"].get("data", {}).get("text/html", ""))
            return super().process_message(msg, cell, cell_index)

    Client(notebook, timeout=300, resources={"metadata": {"path": str(tmp_path)}}).execute()
    assert any('<progress value="0" max="15">' in html for html in messages)
    assert "Ranking: iq" in cells["evaluate"].outputs[-1]["data"]["text/html"]
    first, rerun, shifted, blinded = (json.loads(cell.outputs[-1]["text"]) for cell in added)
    assert rerun == first | {"run": 0}
    assert (first["run"], shifted["run"], blinded["run"]) == (15, 5, 5)
    assert shifted["strongest"] > 45 > first["strongest"]
    assert blinded["spreads"] > shifted["spreads"] == first["spreads"]
