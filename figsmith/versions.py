"""Versions of the code and the tools, which decide with the settings whether a result is stale."""

import functools
from importlib.metadata import version
from pathlib import Path

from figsmith.errors import FigsmithError
from figsmith.hashing import digest, digest_files
from figsmith.languages import LANGUAGES, get_language

_ROOT = Path(__file__).parents[1]
_RECORDS = ("figsmith/corpus/records.py", "figsmith/corpus/store.py")
_PREDICTION = tuple(
    f"figsmith/model/{name}"
    for name in (
        "encoding.py",
        "families.py",
        "features.py",
        "images.py",
        "ink.py",
        "kernels.py",
        "prompts.toml",
        "tasks.py",
        "weights.py",
    )
)
_TRAINING = ("arguments.py", "augmentation.py", "mixture.py", "muon.py", "run.py", "trainable.py")
_FITTING = (*_PREDICTION, *(f"training/{name}" for name in _TRAINING))
SOURCES: dict[str, tuple[str, ...]] = {
    "synthesis": ("figsmith/synthesis", "figsmith/languages", *_RECORDS),
    "mining": ("figsmith/mining", "figsmith/languages", "figsmith/model/embeddings.py", *_RECORDS),
    "corpus": ("figsmith/corpus", "figsmith/model/images.py"),
    "prediction": (*_PREDICTION, "figsmith/model/decoding.py", "figsmith/model/local.py"),
    "inference": (
        *_PREDICTION,
        "figsmith/model/decoding.py",
        "figsmith/cloud/inference.py",
        "figsmith/endpoint.py",
    ),
    "sft": (*_FITTING, "training/sft.py"),
    "gdpo": (
        *_FITTING,
        *(f"training/{name}" for name in ("gdpo.py", "rewards.py", "selfsim.py")),
        "evaluation/structural.py",
        "figsmith/model/decoding.py",
        "figsmith/languages",
    ),
    "evaluation": ("evaluation", "figsmith/languages", "figsmith/model"),
}
"""The files and folders that decide each part's results."""


@functools.cache
def code_version(part: str) -> str:
    places = [_ROOT / name for name in SOURCES[part]]
    return digest_files(_ROOT, [path for place in places for path in (place, *place.rglob("*"))])[:12]


def toolchains() -> dict[str, str]:
    """Each language's renderer. One that is not installed only matters to the stages that use it."""
    found = {}
    for name in LANGUAGES:
        try:
            found[name] = get_language(name).toolchain()
        except FigsmithError:
            found[name] = "not installed"
    return found


def libraries() -> dict[str, str]:
    return {name: version(name) for name in ("figsmith", "torch", "transformers", "peft", "trl")}


def training_version(stage: str) -> str:
    """All that is neither data nor a setting, and still decides a trained model."""
    trainers = {name: release for name, release in libraries().items() if name != "figsmith"}
    return digest(code_version(stage), trainers, toolchains() if stage == "gdpo" else None)[:12]
