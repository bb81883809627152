from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from errors.tables import TIMED, countries, fraud, honest, regression, run

pytestmark = pytest.mark.usefixtures("without_heuristics")


def written(project, table, *options, **spec):
    result = run(project, table, "--predictions", "p", "--output", "report.html", *options, **spec)
    assert result.status == 0 and "Next: " in result.out
    return project.folder / "report.html"


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("width", [1366, 375])
def test_the_matrix_and_the_worst_rows(project, visit, width):
    page = visit(written(project, fraud()), width)
    assert page.locator(".matrix td b").all_inner_texts() == ["9,380", "120", "180", "320"]
    assert "gift card on 80% against 10%" in page.locator("#cohorts").inner_text()
    assert page.locator("#worst tbody tr:visible").count() == 10
    page.locator("#worst summary").click()
    assert page.locator("#worst tbody tr:visible").count() == 50 and fits(page)


@pytest.mark.parametrize("width", [1366, 375])
def test_slices_are_drawn_with_their_intervals(project, visit, width):
    page = visit(written(project, countries()), width)
    first, second = (page.locator("#slices .lanes > div").nth(place) for place in range(2))
    assert "BR" in first.inner_text() and "worse" in first.inner_text() and "74% against 3%" in first.inner_text()
    assert "IS" in second.inner_text() and "not significant" in second.inner_text()
    narrow, wide, overall = (
        lane.locator(shape).first.bounding_box()
        for lane, shape in ((first, ".whisker"), (second, ".whisker"), (first, ".reference"))
    )
    assert 4 * narrow["width"] < wide["width"] and narrow["x"] + narrow["width"] < overall["x"] and fits(page)


@pytest.mark.parametrize("width", [1366, 375])
def test_residual_bands_show_a_fan(project, visit, width):
    page = visit(written(project, regression(lambda x, p, time, e: e * p / 5), spec=TIMED), width)
    assert page.locator("figcaption").all_inner_texts()[:2] == ["fitted value: fan", "day"]
    heights = [float(point.split(",")[1]) for point in page.locator(".area").first.get_attribute("points").split()]
    assert heights[20] - heights[19] > 2 * (heights[-1] - heights[0]) and fits(page)


VIEWS = pytest.mark.parametrize(("media", "width"), [("screen", 1366), ("screen", 360), ("print", 688)])
CLIPPED = """elements => elements.filter(element => {
    const range = document.createRange(), card = element.closest(".card").getBoundingClientRect();
    range.selectNodeContents(element);
    const text = range.getBoundingClientRect(), box = element.matches("td") ? element.getBoundingClientRect() : card;
    return text.width && (text.left < box.left - 1 || text.right > Math.min(box.right, card.right) + 1);
}).map(element => element.textContent)"""


def viewed(visit, path, media, width):
    page = visit(path, width)
    page.emulate_media(media=media)
    return page


@VIEWS
@pytest.mark.parametrize(("classes", "rows"), [(4, 60_000), (10, 20_000), (25, 2_000)])
def test_a_matrix_is_whole(project, visit, media, width, classes, rows):
    names = pl.Series([f"a rather long class name {number:02}" for number in range(classes)])
    rng = np.random.default_rng(0)
    truth, guess = rng.integers(classes, size=(2, rows))
    table = pl.DataFrame({"y": names[truth], "p": names[np.where(rng.random(rows) < 0.8, truth, guess)], "x": guess})
    page = viewed(visit, written(project, table), media, width)
    counts = [int(text.replace(",", "")) for text in page.locator(".matrix td b").all_inner_texts()]
    assert (len(counts), sum(counts)) == (classes**2, rows)
    assert page.locator(".matrix td, .matrix th").evaluate_all(CLIPPED) == [] and fits(page)


@VIEWS
def test_billions_fit_their_axes(project, visit, media, width):
    table = regression(lambda x, p, time, e: e * p / 5).with_columns(pl.col("y", "p") * 1e9, x=pl.col("x") + 5e9)
    page = viewed(visit, written(project, table, spec=TIMED), media, width)
    assert page.locator("svg text").evaluate_all(CLIPPED) == [] and "10B" in page.locator("#residuals").text_content()
    for axis in page.locator(".track:has(text)").all():
        boxes = [label.bounding_box() for label in axis.locator("text").all()]
        assert all(one["x"] + one["width"] < other["x"] for one, other in pairwise(boxes))


@VIEWS
def test_records_of_200_columns_wrap(project, visit, media, width):
    page = viewed(visit, written(project, honest(rows=300, columns=98), "--show-values"), media, width)
    first = page.locator("#worst .finding").first
    assert first.locator("dt:visible").count() == 20
    first.locator("summary").click()
    assert first.locator("dt:visible").count() == 201 and first.locator("dd").evaluate_all(CLIPPED) == [] and fits(page)


def test_users_text_stays_text(project, visit):
    text = "<img src=x onerror=alert(1)>\x1b[2J"
    table = fraud().with_columns(pl.col("product").replace("gift card", text)).rename({"product": "</td><i>x"})
    page = visit(written(project, table, "--show-values"), 375)
    assert page.locator("img, i").count() == 0 and "<img src=x" in page.locator("#slices").inner_text() and fits(page)
    assert "\x1b" not in run(project, table, "--predictions", "p", "--show-values").out
