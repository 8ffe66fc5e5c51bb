"""report.html, opened from disk in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from gambench.core.schema import Column
from gambench.report import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = '</svg><b id="mine">$a_$ & "x"'

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")


@pytest.fixture(scope="module")
def report(shared_folder):
    """A multiclass table with markup in every name, and a table of 15 features and 85 pairs."""
    folder = shared_folder.plan({"odd": "multiclass"}, label=MARKUP)
    categories = ("<b>$1$", *(f"town {chr(97 + i)}" for i in range(19)))
    odd = [Column(MARKUP, "category", categories), Column("when", "date")]
    folder.fill(odd, [(0, 1)], settings={"monotone": {MARKUP: 1}})
    columns = [Column(f"x{15 - i}", "number") for i in range(15)]
    pairs = [(a, b) for a in range(15) for b in range(a)][:85]
    folder.plan({"wide": "binary"}).fill(columns, pairs).fail("wide", "rf", 1, MARKUP)
    folder.plan({"wide": "binary", "odd": "multiclass"}, label=MARKUP)
    write_report(folder.root)
    # A copy away from the folder shows that the page needs no other file.
    (folder.root / "alone").mkdir()
    return shutil.copy(folder.root / "report.html", folder.root / "alone" / "report.html")


@pytest.fixture(scope="module")
def browser(report):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser, report):
    """Any error, or any request beyond the file itself, fails the test."""
    page, faults, requests = browser.new_page(offline=True), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert faults == []
    assert {url for url in requests if not url.startswith("data:")} == {report.as_uri()}


def open_view(page, name):
    page.locator(f'nav a[href="#{name}"]').click()
    expect(page.locator(f"#{name}")).to_be_visible()
    return page.locator(f"#{name}")


def test_it_opens_on_the_table_with_its_label_and_failures(page):
    table = page.locator("#scores table").first
    expect(table).to_be_visible()
    expect(table.get_by_role("row", name="EBM-GA2M")).to_contain_text("0.765 ± 0.007")
    expect(table.locator(".bad")).to_have_text("failed 1/2")
    expect(page.get_by_role("heading", level=1)).to_contain_text("reduced")
    expect(page.locator("#data-1")).to_be_hidden()


def test_a_data_set_shows_log_loss_and_each_kind_of_chart(page):
    view = open_view(page, "data-1")
    expect(view.get_by_role("columnheader", name="Log-loss")).to_be_visible()
    for title in (
        "Fit time against AUC",
        "ROC",
        "Calibration",
        "The 15 most important of 100 terms",
    ):
        expect(view.locator("svg").get_by_text(title, exact=True)).to_be_visible()
    widths = view.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert len(widths) == 85 and all(widths)


def test_a_hundred_terms_can_be_searched_sorted_and_reached(page):
    view = open_view(page, "data-1")
    cards, shapes = view.locator(".card:visible"), view.locator(".shape h4 span")
    expect(cards).to_have_count(100)
    expect(shapes.first).to_have_text("x15")
    view.get_by_label("Order").select_option("name")
    expect(shapes).to_have_text([f"x{number}" for number in range(1, 16)])

    view.get_by_role("searchbox").fill("X14 x15")
    expect(cards.locator("h4 span")).to_have_text(["x14 & x15"])
    expect(cards).to_be_in_viewport()
    expect(view.locator("output")).to_have_text("1 of 100 terms")

    links = view.locator(".index a")
    targets = links.evaluate_all("links => links.map(link => link.hash.slice(1))")
    assert sorted(targets) == sorted(view.locator(".card").evaluate_all("c => c.map(x => x.id)"))
    links.last.click()  # The search above had hidden this term.
    expect(view.locator(f"#{targets[-1]}")).to_be_in_viewport()


def test_models_can_be_hidden_or_shown_alone(page):
    view = open_view(page, "data-1")
    chart = view.locator(".shape svg").first

    def drawn():
        shown = (
            "all => all.filter(g => getComputedStyle(g).display != 'none').map(g => g.classList[1])"
        )
        return set(chart.locator(".model").evaluate_all(shown))

    button = view.get_by_role("button", name="Linear")
    linear, everyone = button.get_attribute("data-model"), drawn()
    assert len(everyone) == 4
    button.click()
    assert drawn() == everyone - {linear}
    button.dblclick()
    assert drawn() == {linear}
    view.get_by_role("button", name="Show all").click()
    assert drawn() == everyone


def test_each_class_and_each_category_can_be_seen(page):
    view = open_view(page, "data-2")
    view.get_by_label("Shapes show").select_option(label="Score of class c")
    chart = view.locator(".shape").first.locator("[data-output]:visible")
    expect(chart).to_contain_text("Score of class c")
    chart.locator("summary").click()
    expect(chart.get_by_role("rowheader", name="town s")).to_be_visible()


def test_users_text_stays_text(page):
    view = open_view(page, "data-2")
    expect(page.locator("b")).to_have_count(0)
    expect(view.locator(".shape h4 span").first).to_have_text(MARKUP)
    expect(view.locator(".figures svg").get_by_text(MARKUP, exact=True)).to_be_visible()
    expect(view.locator(".shape svg").first.get_by_text("<b>$1$", exact=True)).to_be_visible()


def test_settings_and_versions_are_listed(page):
    view = open_view(page, "settings")
    for text in ("9.8.7", "depth=3", "package.Estimator", "cpu"):
        expect(view).to_contain_text(text)
