"""Registering a trained model as a self-contained MLflow model, with its card and lineage."""

import shutil
import tempfile
import warnings
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

import figsmith
from figsmith.files import write_file
from figsmith.lineage import FOLDER, Lineage
from figsmith.model.manifest import describe_model
from figsmith.registry import MODEL, Registry, Version

SERVING_NEEDS = (
    "diskcache", "landlock", "mlflow", "numpy", "opencv-python-headless", "pandas", "pillow",
    "pillow-heif", "platformdirs", "playwright", "pydantic", "pypdfium2", "rapidfuzz", "scipy", "torch",
    "torchvision", "tqdm", "transformers",
)  # fmt: skip


def model_card(lineage: Lineage, scores: list[dict[str, Any]]) -> str:
    template = jinja2.Template(files(__package__).joinpath("card.md.jinja").read_text(encoding="utf-8"))
    return str(template.render(lineage=lineage, scores=scores))


def _merge(model: Path, out: Path) -> None:
    """Whole weights, so that the version needs neither the Hub nor this workspace."""
    from figsmith.model.weights import best_dtype, load_weights

    manifest = describe_model(str(model))
    for part in load_weights(str(model), manifest, best_dtype()):
        part.save_pretrained(out)
    manifest.save(out)
    shutil.copytree(model / FOLDER, out / FOLDER)


def register(registry: Registry, model: Path, scores: list[dict[str, Any]]) -> Version:
    """A new version of a trained model. It appears in one step, once all of its files are stored."""
    import mlflow

    from figsmith.model import served

    lineage, tracking = Lineage.load(model), registry.tracking
    card, run_id = model_card(lineage, scores), tracking.run_of(lineage)
    mlflow.set_tracking_uri(tracking.uri)
    mlflow.set_registry_uri(tracking.uri)
    with (
        tempfile.TemporaryDirectory(dir=tracking.workspace.scratch) as scratch,
        warnings.catch_warnings(action="ignore"),
    ):
        whole = Path(scratch) / "model"
        _merge(model, whole)
        write_file(whole / "README.md", card)
        with mlflow.start_run(run_id, experiment_id=tracking.experiment):
            logged = mlflow.pyfunc.log_model(
                name=lineage.stage,
                python_model=served.__file__,
                artifacts={"model": str(whole)},
                # Figsmith is in no package index, so the model carries the library.
                code_paths=list(figsmith.__path__),
                pip_requirements=[f"{name}=={version(name)}" for name in SERVING_NEEDS],
                signature=served.SIGNATURE,
            )
    registry.create()
    tags = {
        "key": lineage.key,
        "stage": lineage.stage,
        "corpus": lineage.corpus,
        "dagster_run": lineage.dagster_run,
    }
    created = registry.client.create_model_version(
        MODEL, logged.model_uri, run_id, tags, description=card, model_id=logged.model_id
    )
    return registry.get(created.version)
