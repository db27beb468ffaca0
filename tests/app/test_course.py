"""The course as `rascan report` draws it."""

import base64
import html
import re
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rascan.acquisition.archive import Archive
from rascan.acquisition.followup.course import course
from rascan.reports.course import timeline
from rascan.reports.course.drawing import course_page, file_stem
from rascan.reports.course.marks import Footnotes, signed
from tests.acquisition.homes import amended, quick_scan, simulated_home
from tests.app.courses import DAS28, WEEKS, visit, year_of_treatment


@pytest.fixture(scope="module")
def _year(tmp_path_factory):
    home = simulated_home(tmp_path_factory.mktemp("year") / "home", DAS28)
    with Archive(home) as archive:
        year_of_treatment(archive, "P", {"R-PIP2": 1.1, "L-MCP3": 0.9})
    return home


@pytest.fixture
def archive(_year, tmp_path):
    with Archive(shutil.copytree(_year, tmp_path / "home")) as archive:
        yield archive


def page_of(archive, subject="P", visit=None, model=None, **options):
    whole = course(archive, subject, model)
    return course_page(archive, whole, whole.visit(visit), **options).partition("<body>")[2]


def text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def row(page, heading):
    return next(r for r in re.findall("(?s)<tr.*?</tr>", page) if text(r).startswith(heading))


def plotted(page):
    """The kind and the height of each point of the main plot, from its left."""
    found = re.findall(r'<svg x="([\d.]+)%" y="([-\d.]+)%" class="point" data-kind="(.*?)"', page)
    return [(kind, float(y)) for _, y, kind in sorted(found, key=lambda each: float(each[0]))]


def test_a_year_runs_one_way_with_the_scores_where_the_axis_says(archive):
    page, visits = page_of(archive), course(archive, "P").visits
    assert re.findall(r'class="name">week (\d+)', page) == list(map(str, WEEKS))
    assert text(page).index(visits[-1].period_score.summary) < text(page).index("Over time")
    ticks = re.findall(r'class="tick" x="-5" y="([\d.]+)%"[^>]*>(.*?)<', page)
    axis = np.polyfit(*np.array([(y, t.replace("−", "-")) for y, t in ticks], float).T, 1)
    scores = [0, *(each.score.score for each in visits[1:])]
    # Also after the new baseline, where a return to zero would pass for a relapse.
    assert np.polyval(axis, [y for _, y in plotted(page)]) == pytest.approx(scores, abs=0.01)
    ends = np.array(re.findall(r'class="whisker".*?y1="([\d.]+)%" y2="([\d.]+)%"', page), float)
    intervals = [(each.score.score_high, each.score.score_low) for each in visits[1:]]
    assert np.polyval(axis, ends) == pytest.approx(np.array(intervals), abs=0.01)
    assert "Period 2 Flare; second drug begun" in text(row(page, "Treatment"))
    assert text(row(page, "DAS28")).split()[1:3] == ["5.2", "4.8"]
    assert text(row(page, "Joints")).count("1 of 2") == 2
    assert "taken to have moved like the others: L-MCP3" in text(page)


def test_a_flare_reads_without_colour_and_its_images_share_a_scale(archive):
    archive.set_baseline("P", "week 8", "Test.")
    page = page_of(archive, visit="week 20")
    comparison = course(archive, "P").visit("week 20").joints[0].comparison
    assert "A new treatment period begins" in text(page)
    hand = page[page.index('class="hands"') : page.index('class="legend"')]
    assert f"▲ {signed(comparison.verdict.change_grades)}" in text(hand)
    last = course(archive, "P").visit("week 20").joints[0].since_previous.verdict
    assert f"{signed(last.change_grades)} since last time" in text(row(page, "R-PIP2"))
    images = re.findall(r'base64,(.*?)"', row(page, "R-PIP2"))
    before, now = (
        cv2.imdecode(np.frombuffer(base64.b64decode(each), np.uint8), 0).max() for each in images
    )
    assert before > 230
    assert now < 0.7 * before


def test_without_a_model_brightness_is_plotted_however_large(archive):
    for name, weeks_ago, inflammation in (("a", 6, 3), ("b", 0, 0)):
        visit(archive, "Real", name, weeks_ago, {"R-PIP1": inflammation}, origin="camera")
    page = page_of(archive, "Real")
    percent = course(archive, "Real").visit().score.measured[0].percent
    assert percent > 100
    assert signed(percent, 0) in text(row(page, "Brightness"))
    assert all(0 < y < 100 for _, y in plotted(page))
    assert "× withheld" in text(row(page, "R-PIP1"))
    assert "No model for real frames" in text(page)


def test_a_two_class_model_gives_its_verdict_and_no_estimate(archive, tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "fixtures" / "home-1.zip") as stored:
        model = stored.extract("home/models/site.json", tmp_path / "old")
    page = page_of(archive, model=model)
    verdict = course(archive, "P", model).visit().joints[0].comparison.verdict
    assert re.search(
        f"{verdict.outcome} .*probability {verdict.probability:.0%}", text(row(page, "R-PIP2"))
    )
    assert "only yes or no" in text(page)
    assert "Score" not in text(page)


def test_a_blinded_visit_shows_nothing_measured_even_if_it_was_drawn_before(archive):
    assert row(page_of(archive), "R-PIP2").count("<img") == 2
    with archive.act("AB", "Test.") as act:
        act.grade(archive.view.history("P").visit("week 52"), "R-PIP2", None)
    settings_file = archive.home.path / "station.toml"
    settings_file.write_text(f"{settings_file.read_text()}[study]\nblinded = true\n")
    page = page_of(archive)
    assert "<img" not in page
    assert "The results of this visit are hidden" in text(page)
    assert len(text(row(page, "Mean grade")).split()[2:]) == len(WEEKS) - 1
    assert "2 hidden" in text(page)
    assert "The study is blinded" in text(page)
    assert len(plotted(page)) == len(WEEKS) - 1
    assert "%" not in text(row(page, "L-MCP3"))


def test_a_voided_baseline_and_a_lost_file_are_said_and_cost_nothing_else(archive):
    page_of(archive, visit="week 4")
    first, _, third, *_ = archive.view.history("P").visits
    amended(archive, first.accepted["R-PIP2"], void=True)
    Path(third.accepted["L-MCP3"].file).unlink()
    page = page_of(archive, visit="week 4")
    assert "was voided, so visit week 2 stands in" in text(page)
    assert "is missing. Restore it" in text(page)
    assert [row(page, joint).count("<img") for joint in ("R-PIP2", "L-MCP3")] == [2, 0]


def test_a_baseline_that_will_cost_its_verdicts_says_so(archive):
    quick_scan(archive, "New", mm=None)
    assert "The baseline has no circumference" in text(page_of(archive, "New"))


def test_a_caution_about_one_joint_names_it(archive):
    whole = course(archive, "P")
    last = whole.visits[-1]
    scan = last.joints[1].comparison.followup
    unknown = replace(scan, exposure=scan.exposure.but(power_mw=None))
    entry = replace(last.joints[1], comparison=replace(last.joints[1].comparison, followup=unknown))
    last = replace(last, joints=(last.joints[0], entry))
    page = text(course_page(archive, replace(whole, visits=(*whole.visits[:-1], last)), last))
    assert "L-MCP3: The laser power is unknown" in page
    assert "scanner. Demonstration only" in page


def test_more_visits_than_fit_are_counted(archive):
    for name in ("x", "y"):
        quick_scan(archive, "P", name)
    assert "Not drawn: 2 earlier visits" in text(page_of(archive, with_pictures=False))
    assert "Not drawn: 2 later visits" in text(page_of(archive, visit="week 0"))


def test_what_users_typed_stays_text(archive):
    markup = '"><script>x</script>'
    for name in ("a", markup):
        quick_scan(archive, markup, name, operator=markup)
    archive.note_subject(markup, markup)
    archive.set_baseline(markup, markup, markup)
    page = page_of(archive, markup, on_bench=True, with_pictures=False)
    assert "<script" not in page
    assert markup in text(page)


def test_the_figures_hold_the_scores_of_the_exported_visits(archive, rascan):
    rascan("report", "P", "--json", "--figures", "out", "--home", archive.home.path)
    rascan("export", "visits", "visits.csv", "--home", archive.home.path)
    columns = ["visit", "score", "score_low", "score_high", "mean_grade"]
    drawn, exported = (pd.read_csv(n)[columns] for n in ("out/P-course-visits.csv", "visits.csv"))
    pd.testing.assert_frame_equal(drawn[1:], exported[1:], atol=1e-4)
    assert "Demonstration" in Path("out/P-course-score.svg").read_text()


def test_an_unknown_clinical_value_is_refused_with_those_there_are(archive, rascan):
    refused = rascan("report", "P", "--field", "crp", "--home", archive.home.path, status=1)
    assert "It has: das28." in refused.stderr


NAMES = st.text("aA1 _-./é🖐", min_size=1, max_size=3) | st.text("🖐字", min_size=60, max_size=64)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.tuples(NAMES, NAMES), min_size=20))
def test_file_names_never_collide_and_always_fit(pairs):
    pairs |= {("A_B", "C"), ("A", "B_C"), ("A", "B C"), ("A B", "C"), ("A/B", "C")}
    stems = {file_stem(*pair) for pair in pairs}
    assert len(stems) == len(pairs)
    assert all(re.fullmatch(r"\w[\w.-]*", stem) and len(stem.encode()) < 250 for stem in stems)
    assert file_stem("P007", "week 6") == "P007_week_6"


@pytest.mark.parametrize(
    ("values", "texts"),
    [([4, None, 4.25], ["4.00", "4.25"]), ([1200, 0.4], ["1200.0", "0.4"]), ([0, 0], ["0", "0"])],
)
def test_a_strip_writes_its_values_alike(values, texts):
    assert [point.text for run in timeline.strip(values).runs for point in run] == texts


def test_footnotes_are_lettered_as_the_browser_letters_their_list():
    footnotes = Footnotes()
    letters = [footnotes.letters(str(number)) for number in range(28)]
    assert letters[-3:] == ["z", "aa", "ab"]
    assert footnotes.letters("1", None, "0") == "a,b"
