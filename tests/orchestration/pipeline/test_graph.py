import json
import shutil
from pathlib import Path

import dagster as dg

from figsmith.hashing import digest_files
from figsmith.workspace import Workspace
from orchestration.graph import definitions_for
from tests.orchestration.pipeline.driving import call, dagster_runs, data_files, mlflow_runs, run
from tests.records import png
from tests.training.judges import serving_judge

PARTS = {"synthetic_diagrams", "synthetic_edits", "mined_figures", "mined_edits", "imported_sets"}
GRAPH = {
    "synthetic_diagrams": set(),
    "synthetic_edits": {"synthetic_diagrams"},
    "sources": set(),
    "mined_figures": {"sources"},
    "mined_edits": {"mined_figures"},
    "imported_sets": set(),
    "corpus": PARTS,
    "evaluation_sets": {"corpus"},
    "baseline_scores": {"evaluation_sets"},
    "sft_model": {"corpus"},
    "gdpo_model": {"sft_model", "corpus"},
    "evaluation_report": {"sft_model", "gdpo_model", "evaluation_sets"},
    "champion": {"evaluation_report"},
}


def test_the_asset_graph_is_the_documented_one(tmp_path):
    workspace = Workspace.create(tmp_path)
    workspace.params.write_text("evaluation: {baselines: {small: some/model}}")
    definitions = definitions_for(workspace)
    dg.Definitions.validate_loadable(definitions)
    nodes = list(definitions.resolve_asset_graph().asset_nodes)
    assert {node.key.path[0]: {key.path[0] for key in node.parent_keys} for node in nodes} == GRAPH
    assert all(node.description and node.code_version and node.kinds and node.pools for node in nodes)


def test_one_run_ends_in_a_champion_that_beats_its_base(trained):
    root, status = trained
    assert status["champion"] == 1
    assert status["versions"][0]["reasons"].startswith("Against the base model: It is better")
    assert status["scores"]["base"]["compile_rate"] == 0 < status["scores"]["sft"]["compile_rate"]
    assert status["scores"]["gdpo"]["n"] == status["scores"]["base"]["n"]
    assert status["corpus"]["sources"].keys() == {"synthetic", "sample", "history", "lessons"}
    assert all(split["figures"] for split in status["corpus"]["splits"].values())
    assert "gdpo" in Path(status["report"]).read_text()
    assert dagster_runs(root)[0].is_success


def test_mlflow_has_the_settings_the_curve_and_the_corpus(trained):
    root, status = trained
    [sft], [gdpo], [evaluation] = (mlflow_runs(root, stage) for stage in ("sft", "gdpo", "evaluation"))
    assert sft.inputs.dataset_inputs[0].dataset.digest == status["corpus"]["hash"]
    assert (sft.data.params["sft.steps"], sft.info.status) == ("100", "FINISHED")
    assert "history" in sft.data.tags["sources"]
    assert sft.data.metrics["loss"] < 3 and "rewards/structure/mean" in gdpo.data.metrics
    assert evaluation.data.metrics["sft.compile_rate"] == status["scores"]["sft"]["compile_rate"]


def test_dvc_agrees_with_dagster_and_brings_back_the_same_bytes(copy):
    files, content = data_files(copy), digest_files(copy / "data")
    [packaged] = copy.glob("mlflow/**/code/figsmith")
    shutil.copy(copy / "dvc.yaml", packaged)  # As in a model that an installed wheel registers.
    call(copy, "dvc", "repro")
    assert data_files(copy) == files
    for name in ("data", ".dvc/cache"):
        shutil.rmtree(copy / name)
    call(copy, "dvc", "pull")
    assert digest_files(copy / "data") == content


def test_new_test_images_are_scored_and_retrain_nothing(copy):
    files = {path: time for path, time in data_files(copy).items() if "evaluation_sets" not in path.parts}
    shutil.copytree(copy / "exam", copy / "photos")
    sets = [
        {"name": name, "path": name, "role": role}
        for name, role in {"lessons": "train", "exam": "validation", "photos": "test"}.items()
    ]
    for image in (copy / "photos").glob("*.png"):
        image.write_bytes(png(image.name))
    status = run(copy, "--set", f"imports={json.dumps(sets)}")
    assert "photos" in {row["set"] for row in status["sets"]["sft"]}
    assert files.items() <= data_files(copy).items()
    assert [len(mlflow_runs(copy, stage)) for stage in ("sft", "gdpo", "evaluation")] == [1, 1, 2]
    assert len(status["versions"]) == 1


def test_a_blank_image_fails_the_check_and_nothing_trains(copy, monkeypatch):
    (copy / "lessons/a.png").write_bytes(png())
    pushed, calls = set((copy / "remote").rglob("*")), []
    with serving_judge("", received=calls) as url:
        monkeypatch.setenv("FIGSMITH_WEBHOOK", url)
        message = call(copy, "figsmith", "run", status=1).stderr.partition("Error: ")[2]
    assert "No image is blank" in message and "a.png" in message and "Traceback" not in message
    assert len(mlflow_runs(copy, "sft")) == 1 and len(list(copy.glob("models/sft-*"))) == 1
    assert set((copy / "remote").rglob("*")) == pushed
    assert [call["event"] for call in calls] == ["failure"]


def test_a_baseline_is_a_partition_and_launchpad_overrides_last_one_run(copy):
    params = (
        (copy / "params.yaml")
        .read_text()
        .replace("evaluation:", "evaluation:\n  baselines: {untrained: base}")
    )
    (copy / "params.yaml").write_text(params)
    job = definitions_for(Workspace.find(copy)).resolve_implicit_global_asset_job_def()
    launchpad = {"resources": {"workspace": {"config": {"overrides": ["evaluation.limit=1"]}}}}
    result = job.execute_in_process(
        launchpad, partition_key="untrained", asset_selection=[dg.AssetKey("baseline_scores")]
    )
    [made] = result.asset_materializations_for_node("baseline_scores")
    assert {record.data["n"] for record in made.metadata["scores"].records} == {1}
    assert (copy / "params.yaml").read_text() == params
