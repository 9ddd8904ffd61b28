"""Dagster's UI and daemon, and MLflow's UI, as `figsmith ui` serves them."""

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from figsmith.languages.mermaid.browser import find_chromium
from figsmith.versioning import Dvc
from figsmith.workspace import Workspace
from tests.orchestration.pipeline.driving import commit, dagster_runs, mlflow_runs, registry, ui
from tests.records import png
from tests.servers import wait_for

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE 127.0.0.1"


def materialise_all(page, addresses):
    page.goto(f"{addresses['dagster']}/asset-groups")
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_text("Launched run").wait_for()


def finished_runs(root, count, seconds=400):
    def done():
        runs = dagster_runs(root)[1:]  # The first is the fixture's own.
        return len(runs) >= count and all(run.is_finished for run in runs[:count]) and runs

    return wait_for(done, seconds, every=2)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=[LOOPBACK_ONLY])
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.set_default_timeout(120_000)
        yield page
        browser.close()


def test_materialising_in_dagsters_ui_promotes_a_version_that_mlflows_ui_shows(copy, page):
    registry(copy).client.delete_registered_model("figsmith")
    with ui(copy) as addresses:
        materialise_all(page, addresses)
        assert finished_runs(copy, 1)[0].is_success
        page.goto(f"{addresses['mlflow']}/#/models/figsmith")
        row = page.get_by_role("row").filter(has_text="Version 1")
        expect(row).to_contain_text("champion", timeout=60_000)
        page.goto(f"{addresses['reports']}/evaluation/report.html")
        expect(page.locator("body")).to_contain_text("gdpo")


@pytest.mark.drill
def test_a_tick_retrains_only_after_a_commit(copy):
    params, versions = copy / "params.yaml", Dvc(Workspace.find(copy))
    params.write_text(params.read_text() + "schedule: {enabled: true, cron: '* * * * *'}\n")
    before = versions.hash_of("corpus")
    with ui(copy):
        [idle, *_] = finished_runs(copy, 1)
        assert idle.is_success and idle.tags["dagster/schedule_name"] == "scheduled_retraining"
        assert (len(mlflow_runs(copy, "sft")), len(registry(copy).versions())) == (1, 1)
        commit(copy / "history", "box.tex", r"\node[draw] {Two};")
        wait_for(
            lambda: any("verdict" in version.tags for version in registry(copy).versions()[1:]), 600, every=3
        )
    assert versions.hash_of("corpus") != before
    assert registry(copy).get(2).lineage.sources["history"]["pairs"] == 2
    assert len(mlflow_runs(copy, "sft")) == 2


@pytest.mark.drill
def test_new_photos_start_an_evaluation_and_cancelling_ends_a_training(copy, page):
    (copy / "exam/new.png").write_bytes(png("new"))
    params = copy / "params.yaml"
    params.write_text(params.read_text().replace("steps: 100", "steps: 20000"))

    def trainers():
        return [
            p
            for p in psutil.process_iter(["cmdline"])
            if {"training.job", str(copy / "data/corpus")} <= set(p.info["cmdline"] or ())
        ]

    with ui(copy) as addresses:
        [evaluation] = finished_runs(copy, 1)
        assert (evaluation.job_name, evaluation.is_success, len(mlflow_runs(copy, "sft"))) == (
            "evaluate",
            True,
            1,
        )
        materialise_all(page, addresses)
        wait_for(trainers)
        page.goto(f"{addresses['dagster']}/runs/{dagster_runs(copy)[-1].run_id}")
        expect(page.locator("body")).to_contain_text("Step 1 of 20000", timeout=120_000)
        page.get_by_role("button", name="Terminate").first.click()
        page.get_by_role("button", name="Terminate 1 run").click()
        assert finished_runs(copy, 2)[1].status.value == "CANCELED"
        assert not trainers()
    assert sorted(run.info.status for run in mlflow_runs(copy, "sft")) == ["FINISHED", "KILLED"]
