import base64
import io
import json
import xml.etree.ElementTree as ET

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from harness.leaderboard.page.patterns import block_means, drawn_patterns
from harness.leaderboard.section import Section
from harness.results.stored import SCHEMAS
from harness.scoring.predictions import split_rows


def rows_of(matrix, benchmark="simulated", model="model_1", target="score_3"):
    edges = [(row, column) for row in range(len(matrix)) for column in range(row)]
    rows = [(benchmark, model, target, f"R{row}", f"R{column}", matrix[row, column]) for row, column in edges]
    return pa.table(list(zip(*rows, strict=True)), schema=SCHEMAS["patterns"])


def draw(small, table, above_chance=("score_3",)):
    record, standings = small[0].sections()[0]
    patterns = [one.model_copy(update={"above_chance": one.target in above_chance}) for one in standings.patterns]
    section = Section(small[0].run, record, standings.model_copy(update={"patterns": patterns}))
    return list(drawn_patterns(section, split_rows(table, ["benchmark", "model", "target"])))


def test_planted_edges_are_drawn_at_their_regions_in_the_colour_of_their_sign(small):
    matrix = np.zeros((7, 7))
    matrix[5, 2], matrix[6, 0] = 2, -1
    rows = rows_of(matrix)
    [pattern] = draw(small, pa.concat_tables([rows[:4], rows[4:]]))
    svg = ET.fromstring(pattern.figure.__html__())
    image = svg.find("image")
    picture = Image.open(io.BytesIO(base64.b64decode(image.get("href").partition(",")[2])))
    red, _, blue, opacity = np.moveaxis(np.array(picture.convert("RGBA").resize((7, 7), Image.NEAREST), int), 2, 0)
    assert 2 * np.sign(red - blue) * opacity / 255 == pytest.approx(matrix + matrix.T, abs=0.07)
    assert json.loads(image.get("data-regions")) == [f"R{region}" for region in range(7)]
    assert "red points to a higher score_3" in svg.get("aria-label")
    strongest = [[cell.text for cell in row] for row in pattern.strongest.rows]
    assert strongest[:2] == [["R5", "R2", "+2.000"], ["R6", "R0", "-1.000"]]


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_the_pattern_of_a_constant_prediction_is_drawn(small, value):
    assert len(draw(small, rows_of(np.full((2, 2), value)))) == 1


def test_only_patterns_of_targets_above_chance_are_drawn_in_the_order_of_the_file(small):
    drawn = draw(small, small[1], ("score_3", "score_1"))
    titles = [ET.fromstring(pattern.figure.__html__()).find("text").text for pattern in drawn]
    assert titles == ["Edge pattern: score_1", "Edge pattern: score_3"]


def test_a_large_matrix_is_reduced_to_the_means_of_its_blocks():
    matrix, parts = np.random.default_rng(0).normal(size=(7, 7)), [slice(0, 2), slice(2, 4), slice(4, 7)]
    assert block_means(matrix, 3) == pytest.approx(np.array([[matrix[a, b].mean() for b in parts] for a in parts]))
