"""The page in Chromium and in Firefox. The tests of one class share a loaded page, since drawing it takes seconds."""

import base64
import csv
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.print_page_options import PrintOptions
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from harness.leaderboard.page import render_page
from tests.harness.leaderboard.page.browsers import PROGRAMS, find, open_framed, start, wait_for, wait_for_figures

AXE = Path(sys.prefix, "node_modules", "axe-core", "axe.min.js")
SVG = "{http://www.w3.org/2000/svg}"
PHONE = {"width": 360, "height": 740}


class Tab:
    def __init__(self, browser, folder):
        self.browser, self.folder, self.run = browser, folder, browser.execute_script

    def open(self, page, **screen):
        """In a frame of the `screen`'s size, or without one as a page that can be printed."""
        (file := self.folder / "index.html").write_text(page, "utf-8")
        open_framed(self.browser, file, **screen) if screen else self.browser.get(file.as_uri())
        return self

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, expression):
        """A JavaScript expression of `one`, for each element."""
        return self.run(f"return [...document.querySelectorAll(arguments[0])].map(one => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "one.firstChild.textContent.trim()")

    def reveal(self, selector):
        self.run("arguments[0].scrollIntoView({block: 'center'})", element := self.find(selector))
        return element

    def save(self, selector):
        before = set(self.folder.iterdir())
        self.reveal(selector).click()

        def saved(_):
            new = set(self.folder.iterdir()) - before
            return len(new) == 1 and (file := new.pop()).suffix in (".csv", ".svg") and file.stat().st_size and file

        return WebDriverWait(self.browser, 60, 0.1).until(saved)

    def overflows(self):
        return self.run("return document.documentElement.scrollWidth > document.documentElement.clientWidth")

    def barriers(self):
        """What axe-core finds against WCAG 2.2 AA and its own best practices."""
        if not AXE.is_file():
            pytest.skip(f"axe-core is absent: npm install --prefix {sys.prefix} axe-core")
        self.run("scrollTo(0, 0)")
        self.run(AXE.read_text("utf-8"))
        found = self.browser.execute_async_script(
            "axe.run({exclude: ['svg']}, {resultTypes: ['violations'], preload: false})"
            ".then(found => arguments[0](found.violations), arguments[0])"
        )
        return [(one["id"], node["html"][:150], node["failureSummary"]) for one in found for node in one["nodes"][:2]]


@pytest.fixture(scope="module", params=PROGRAMS)
def tab(request, tmp_path_factory):
    if not all(find(request.param)):
        pytest.skip(f"{request.param} or {PROGRAMS[request.param][1]} is not on PATH")
    folder = tmp_path_factory.mktemp("page")
    with start(request.param, folder) as browser:
        yield Tab(browser, folder)


@pytest.fixture(scope="module")
def small_page(small):
    return render_page(*small, files=("pairs.csv", "scores.csv"))


class TestOnADesktop:
    @pytest.fixture(scope="class")
    @classmethod
    def page(cls, tab, small_page):
        wait_for_figures(tab.open(small_page, width=1280, height=800).browser)
        return tab

    def test_the_first_screen_has_the_task_the_leader_the_lead_and_their_terms(self, page, small):
        page.run("scrollTo(0, 0)")
        seen = page.each("p, .terms, .ranking tr", "one.getBoundingClientRect().bottom < 800 ? one.textContent : ''")
        ranking = small[0].benchmarks[0].rankings[0]
        for words in (
            "predicted from the connectomes",
            ranking.verdict[0],
            ranking.lead.sentence,
            "q a p value",
            "model_4",
        ):
            assert words in " ".join(seen)

    def test_every_figure_is_drawn_without_an_error_or_a_request(self, page):
        assert len(page.each("figure[data-state=drawn] svg .role-mark", "1")) > 20
        assert page.run("return performance.getEntriesByType('resource').length") == 0
        if page.browser.name == "chrome":
            assert page.browser.get_log("browser") == []

    def test_it_is_accessible(self, page):
        assert page.barriers() == []

    def test_the_navigation_reaches_every_part_and_leaves_its_heading_in_sight(self, page):
        assert set(page.each("nav a", "one.hash")) == set(page.each("h3, section, header", "'#' + one.id"))
        page.reveal(".parts").find_element("link text", "Above chance?").click()
        [bar], [heading] = (page.each(one, "one.getBoundingClientRect().toJSON()") for one in (".parts", ":target"))
        assert 0 <= bar["top"] < bar["bottom"] <= heading["top"] < 100

    def test_a_target_is_picked_with_the_keyboard_and_ranked_with_intervals(self, page, small):
        page.reveal(".choices select").send_keys(Keys.ARROW_DOWN)
        Select(page.find(".choices label + label select")).select_by_visible_text("mae")
        scores = [one for one in small[0].benchmarks[0].scores if (one.target, one.metric) == ("score_2", "mae")]
        scores.sort(key=lambda one: one.value)
        assert page.texts(".picker [open] tbody th") == [one.model for one in scores]
        intervals = page.each(".picker [open] tbody td:nth-child(4)", "[+one.dataset.v, +one.dataset.to]")
        assert intervals == [pytest.approx([one.low, one.high]) for one in scores]
        page.reveal(".picker [open] figure")
        wait_for(page.browser, "document.querySelector('.picker [open] svg')?.textContent.includes('lower is better')")

    def test_a_column_sorts_by_value_both_ways_with_blanks_last(self, page):
        for descending in (False, True):
            page.reveal(".ranking th:nth-child(6) button").click()
            *numbers, blank = page.texts(".ranking td:nth-child(6)")
            assert (blank, numbers) == ("–", sorted(numbers, key=float, reverse=descending))

    def test_sorting_never_mixes_metrics(self, page):
        table = "[aria-label='Tests against chance']"
        page.reveal(f"{table} th:nth-child(5) button").click()
        metrics, scores = (page.texts(f"{table} td:nth-child({column})") for column in (3, 5))
        rows = [(metrics.index(metric), float(score)) for metric, score in zip(metrics, scores, strict=True)]
        assert len(set(metrics)) == 3 and rows == sorted(rows)

    def test_a_filtered_table_is_saved_with_its_unrounded_numbers(self, page, small):
        page.run("document.querySelector('[aria-label=\"Scores by subgroup\"]').closest('details').open = true")
        page.reveal("input[aria-label$='by subgroup']").send_keys("MODEL_2 r scor site_3")
        with page.save("button[aria-label$='by subgroup']").open(encoding="utf-8-sig") as file:
            saved = {
                row["Target"]: [float(row[key]) for key in ("Score", "95% interval, low", "95% interval, high")]
                for row in csv.DictReader(file)
            }
        assert saved == {
            one.target: pytest.approx([one.value, one.low, one.high])
            for one in small[0].benchmarks[0].subgroups
            if (one.model, one.metric, one.level) == ("model_2", "r", "site_3") and one.target != "(mean)"
        }

    def test_pointing_at_a_pattern_names_the_two_regions(self, page):
        image = page.reveal(".chart image")
        width, height = page.each(".chart image", "(box => [box.width, box.height])(one.getBoundingClientRect())")[0]
        # In the order of the networks, region_8 is the second and region_7 the last.
        moves = ActionChains(page.browser).move_to_element_with_offset(image, -4.5 * width / 12, 5.5 * height / 12)
        moves.perform()
        assert page.find("figure output").text == "region_7 – region_8"


class TestOnADarkPhoneWithOddNames:
    @pytest.fixture(scope="class")
    @classmethod
    def page(cls, tab, renamed, odd_names, twice):
        board, patterns = renamed(odd_names)
        extras = dict.fromkeys(("curves", "subgroups", "permutations", "scores", "comparisons", "pairs"), ())
        board = twice(board, models=[one.model_copy(update={"curves": ()}) for one in board.run.benchmarks[0].models])
        first, second = board.benchmarks
        board = board.model_copy(update={"benchmarks": (first, second.model_copy(update=extras | {"rankings": ()}))})
        wait_for_figures(tab.open(render_page(board, patterns), **PHONE, scheme="dark").browser)
        return tab

    def test_names_stay_text(self, page, odd_names):
        assert page.each("img, [onclick], b:not(.answers b)", "one.outerHTML") == []
        assert len(page.each("script:not([type])", "1")) == 2
        shown = " ".join(page.each("p, th, td", "one.textContent"))
        assert [name for name in odd_names.values() if name not in shown] == []
        assert {"</svg><b>x</b>", "__proto__", "constructor"} <= set(page.each("svg text", "one.textContent"))

    def test_it_is_accessible_and_the_figures_are_light_on_dark(self, page):
        assert page.each("body", "getComputedStyle(one).backgroundColor") == ["rgb(20, 24, 29)"]
        inks = set(page.each("svg text", "getComputedStyle(one).fill"))
        assert min(int(channel) for ink in inks for channel in re.findall(r"\d+", ink)) > 150
        assert page.barriers() == []

    def test_names_stay_in_sight_while_a_table_scrolls_and_the_page_does_not(self, page):
        assert not page.overflows()
        assert max(page.each(".scroll", "(one.scrollLeft = 9999, one.scrollLeft)")) > 200
        names = ".scroll tbody tr:first-child > th, .names-2 tbody tr:first-child > :nth-child(2)"
        boxes = page.each(names, "one.closest('.scroll').scrollLeft && one.getBoundingClientRect().toJSON()")
        assert [box for box in boxes if box and not 15 <= box["left"] < box["right"] < 220] == []
        pairs = page.each(
            "[aria-label^='Tests against'] tbody tr:first-child > *", "one.getBoundingClientRect().toJSON()"
        )
        assert pairs[0]["right"] <= pairs[1]["left"] + 1

    def test_saved_files_are_light_have_safe_names_and_hold_no_formula(self, page):
        figure = page.save("figure button[aria-label^='Save SVG: Differences']")
        svg = ET.parse(figure).getroot()
        assert re.fullmatch(r"[\w-]+\.svg", figure.name)
        assert svg.find(f"{SVG}rect").get("fill") == "#ffffff" and svg.find(f".//{SVG}script") is None
        assert "</svg><b>x</b>" in [text.text for text in svg.iter(f"{SVG}text")]
        with page.save(".heat .tool").open(encoding="utf-8-sig") as file:
            assert "'=SUM(A1) a|b [red]" in [row["Target"] for row in csv.DictReader(file)]


def test_tables_and_verdicts_read_without_scripts(tab, small_page, small):
    tab.open(re.sub('script-src[^"]*', "script-src 'none'", small_page, count=1), **PHONE)
    tab.reveal(".picker details:nth-child(4) summary").click()
    shown = tab.run("return document.body.innerText")
    standings = small[0].benchmarks[0]
    assert all(sentence in shown for sentence in standings.verdict)
    assert all(f"{one.low:.3f} to" in shown for one in standings.scores if (one.target, one.metric) == ("score_2", "r"))
    assert "Dot plot of r by model" in shown
    assert tab.each("button, input, select", "1") == []
    if tab.browser.name == "chrome":
        tab.browser.get_log("browser")


@pytest.fixture(scope="module")
def long_page(request, thorough, small):
    """With a table that is longer than a sheet of paper."""
    if thorough:
        return request.getfixturevalue("large_page")
    [standings] = small[0].benchmarks
    changes = {"permutations": standings.permutations * 9, "curves": (), "subgroups": ()}
    return render_page(small[0].model_copy(update={"benchmarks": (standings.model_copy(update=changes),)}), small[1])


@pytest.mark.skipif(not shutil.which("pdftohtml"), reason="poppler's pdftohtml is not on PATH")
def test_in_print_headings_repeat_and_no_text_is_under_7_points(tab, long_page):
    wait_for_figures(tab.open(long_page).browser)
    paper = PrintOptions()
    paper.page_width, paper.page_height = 21, 29.7
    (file := tab.folder / "page.pdf").write_bytes(base64.b64decode(tab.browser.print_page(paper)))
    # At three times the size, since it gives whole numbers.
    command = ["pdftohtml", "-xml", "-i", "-stdout", "-zoom", "3", "-fontfullname", file]
    sheets = ET.fromstring(subprocess.run(command, capture_output=True, check=True).stdout)
    assert min(int(font.get("size")) for font in sheets.iter("fontspec")) >= 3 * 7
    texts = [" ".join("".join(text.itertext()) for text in sheet.iter("text")) for sheet in sheets.iter("page")]
    with_rows = [text for text in texts if re.search(r"yes\s+[-\d.]+\s+0\.001", text)]
    assert len(with_rows) > 1 and all("Corrected" in text for text in with_rows)
    assert sum(text.count("Simulated data") for text in texts) >= 12


def test_58_targets_open_in_under_2_seconds(tab, large_page, thorough):
    if not thorough:
        pytest.skip("it needs a quiet machine: run `make accept`")
    tab.open(large_page, width=1280, height=1000)
    wait_for(tab.browser, "document.querySelector('figure svg')")
    assert tab.run("return performance.now()") < 2000
