"""The page, in a real browser."""

import shlex
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from raydib.analysis.figures.front import MOST_POINTS, cloud
from raydib.analysis.results import Results
from raydib.analysis.run import open_run
from raydib.analysis.verdict import decide
from raydib.errors import InputError
from raydib.store.claim import Claim
from tests.analysis.runs import Builder

QUIET = ("background-networking", "component-update", "sync", "quic", "gpu")
MARKUP = "</script><img src=x onerror=alert(1)><b>"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a page, draws its figures, and holds it to no request, error or sideways scroll."""

    @contextmanager
    def opened(path, width=1280):
        page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
        address, faults = Path(path).as_uri(), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        draw_all(page)
        yield page
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        page.close()
        assert faults == []

    return opened


def draw_all(page):
    for plot in page.locator(".plot:visible").all():
        plot.scroll_into_view_if_needed()
        plot.locator(".cartesianlayer .subplot").wait_for(state="attached")


def column(page, place):
    return page.locator(f".listing tbody td:nth-child({place})").all_inner_texts()


def test_a_real_run_has_every_part_at_any_width(digits, visit, tmp_path):
    names = {"front", "insertion", "epochs", "trees", "importance", "rounds", "confusion"}
    assert set(digits.figures()) == names | {"hypervolume", "sharing"}
    with visit(digits.report(out=tmp_path / "page.html")) as page:
        assert " ".join(page.inner_text(".answer").split()) == str(digits.verdict())
        assert page.locator(".plot").count() == 9
        assert digits.verdict().best["candidate"] in page.inner_text("summary")
        page.set_viewport_size({"width": 340, "height": 700})


def test_the_layers_that_boosting_added_are_marked(digits):
    from raydib.analysis.anatomy import members

    row = digits.candidates.query("method == 'dib' and rounds == 3 and insert_at == 1").iloc[0]
    (member,) = members(Results(digits.folder), row)
    assert [layer.added for layer in member.layers] == [False, True, True, False, False]
    assert [stage["rounds"] for stage in member.stages] == ["1", "2", "3"]


def test_points_and_rows_lead_to_their_export_command(ladder, visit):
    tested = {"test_accuracy": 0.875, "test_accuracy_low": 0.85, "test_accuracy_high": 0.9}
    ladder.run.folder.write_table("evaluation", pd.DataFrame(tested | {"candidate": [ladder.best]}))
    with visit(ladder.run.report()) as page:

        def offered():
            return shlex.split(page.inner_text(".details code"))

        assert "87.50% (85.00% to 90.00%)" in page.inner_text(".pick")
        assert "may be up to 2.13 points worse" in page.inner_text("main")
        assert offered() == ["raydib", "export", str(ladder.path), ladder.best, "--out", "model"]
        page.locator(".front .point").first.click(force=True)
        page.locator(".details h3", has_text=ladder.beaten).wait_for()
        assert offered()[3] == ladder.beaten
        assert "leaves\n8" in page.inner_text(".details")

        page.get_by_role("button", name="training time").click()
        assert column(page, 3) == ["1 s", "2 s", "3 s", "4 s", "8 s"]
        page.get_by_role("button", name="training time").click()
        assert column(page, 3)[0] == "8 s"
        page.fill(".listing input", "dib rounds=2")
        assert column(page, 1) == [ladder.close]
        page.click(".listing tbody tr")
        assert offered()[3] == ladder.close


def test_users_text_stays_text(tmp_path, visit):
    build = Builder(tmp_path / "<i>run", classes=["<b>bold</b>", "=1+1", MARKUP], hardware=MARKUP)
    for errors, network in ((9, MARKUP), (20, "{{ 1 + 1 }}")):
        build.trial("dib", (build.wrong_on(range(errors)), 1.0), network=network)
    build.failure(MARKUP)
    run = build.open()
    with visit(run.report(), width=360) as page:
        assert page.locator("main img, main i").count() == 0
        assert "<i>run" in page.inner_text("h1")
        assert MARKUP in page.inner_text(".failures")
        assert MARKUP in page.inner_text(".details")
        ticks = page.locator("[data-figure$=confusion] .ytick").all_text_contents()
        assert ticks == ["<b>bold</b>", "=1+1", MARKUP[:15] + "…"]
    assert "<img" not in run._repr_html_()


def test_a_run_with_little_in_it_gets_a_useful_page(build, visit):
    with Claim(build.folder.files), visit(open_run(build.path).report()) as page:
        assert "still running" in page.inner_text("h1")
        assert "No trial has produced a candidate yet" in page.inner_text(".answer")
    build.failure("out of memory")
    with visit(build.open().report()) as page:
        assert "--retry-failed" in page.inner_text(".command")
        assert "out of memory" in page.inner_text(".failures")
    (only,) = build.trial("single", (build.wrong_on([]), 1.0))
    with visit(build.open().report()) as page:
        assert column(page, 1) == [only]
    shutil.rmtree(build.path / "stages")
    with visit(build.open().report()) as page:
        assert "stored predictions are missing" in page.inner_text("main")


def test_runs_are_compared_with_a_word_on_what_differs(ladder, tmp_path, visit, raydib):
    def other(name, errors, **differences):
        build = Builder(tmp_path / name, **differences)
        build.trial("single", (build.wrong_on(range(errors)), 1.0))
        build.open()
        return build.path

    alike, out = other("alike", 28), tmp_path / "both.html"
    assert raydib("report", ladder.path, alike, "--out", out) == f"Wrote {out}\n"
    with visit(out) as page:
        assert page.inner_text(".answer").startswith(f"{alike} has the best accuracy: 90.67%")
        assert "a statistical tie" in page.inner_text(".answer")
        assert page.locator(".caution").count() == 0
        page.locator("nav button").nth(1).click()
        draw_all(page)
        assert page.inner_text("article:visible h1") == str(alike)
    unlike = other("unlike", 0, data="other", hardware="H100")
    with visit(ladder.run.report(unlike, Builder(tmp_path / "empty").path), width=360) as page:
        data, hardware = page.locator(".caution").all_inner_texts()
        assert "different data (changed: validation)" in data
        assert "different hardware" in hardware
        assert "measurably" not in page.inner_text(".answer")


def test_other_objectives_lead_the_page(ladder, visit):
    with visit(ladder.run.report(metric="log_loss", cost="train_flops")) as page:
        assert "log loss for 1.25 MFLOP" in page.inner_text(".answer")


def test_a_crowd_is_thinned_without_losing_its_outline(ladder):
    random, table = np.random.default_rng(0), ladder.run.candidates
    crowd = table.loc[[4] * 20_000].assign(
        candidate=[f"x{k}" for k in range(20_000)],
        accuracy=np.r_[0.1, random.normal(0.6, 0.02, 19_999)],
        train_seconds=10 + random.lognormal(size=20_000),
    )
    ladder.run.folder.write_table("candidates", pd.concat([table, crowd]))
    results = Results(ladder.run.folder)
    drawn = cloud(results, decide(results))
    assert MOST_POINTS / 3 < len(drawn) <= MOST_POINTS
    assert {"x0", ladder.beaten} <= set(drawn["candidate"])


def test_a_notebook_shows_the_answer_and_the_front(ladder):
    shown = ladder.run._repr_html_()
    assert str(ladder.run.verdict()) in shown
    assert ladder.poor in shown and ladder.beaten not in shown


def test_a_report_replaces_nothing_but_a_page(ladder, tmp_path):
    with pytest.raises(InputError, match=r"name a file such as report\.html"):
        ladder.run.report(out=ladder.path / "run.json")
    with pytest.raises(InputError, match="cannot be written"):
        ladder.run.report(out=tmp_path / "no" / "such.html")
