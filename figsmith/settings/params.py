"""All settings, as `params.yaml` holds them."""

import io
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, Literal, Self

from pydantic import ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from figsmith.errors import FigsmithError
from figsmith.settings.cloud import Ray, SageMaker, Storage
from figsmith.settings.evaluation import Evaluation
from figsmith.settings.imports import ImportedSet
from figsmith.settings.mining import Mining
from figsmith.settings.models import Endpoint
from figsmith.settings.operations import Checks, Gate, Schedule, Splits
from figsmith.settings.section import Section
from figsmith.settings.synthesis import Synthesis
from figsmith.settings.training import Gdpo, Hardware, Model, Sft

PROFILES = {path.name.removesuffix(".yaml"): path for path in (files(__package__) / "profiles").iterdir()}
PLACES = ("compute", "sagemaker", "storage", "ray")
"""The settings that say where work happens, and not what it gives."""


class Settings(Section):
    format: Literal[1] = 1
    """The version of this file's format."""
    synthesis: Synthesis = Synthesis()
    mining: Mining = Mining()
    imports: list[ImportedSet] = []
    splits: Splits = Splits()
    checks: Checks = Checks()
    teacher: Endpoint | None = None
    """Writes instructions."""
    judge: Endpoint | None = None
    """Scores edits, in evaluation and as a reward."""
    model: Model = Model()
    sft: Sft = Sft()
    gdpo: Gdpo = Gdpo()
    hardware: Hardware = Hardware()
    evaluation: Evaluation = Evaluation()
    gate: Gate = Gate()
    promotion: Literal["auto", "manual"] = "auto"
    """`manual` only recommends."""
    schedule: Schedule = Schedule()
    webhook_env: str = "FIGSMITH_WEBHOOK"
    """The environment variable that holds a URL to call on a failure or a promotion."""
    compute: Literal["local", "sagemaker"] = "local"
    """Where models train and generate."""
    sagemaker: SageMaker = SageMaker()
    storage: Storage = Storage()
    ray: Ray = Ray()

    @model_validator(mode="after")
    def _can_launch(self) -> Self:
        needed = {
            f"sagemaker.{name}": getattr(self.sagemaker, name) for name in ("role", "image", "max_hours")
        }
        if self.compute == "sagemaker":
            if missing := [
                name for name, value in {"storage.url": self.storage.url, **needed}.items() if not value
            ]:
                raise ValueError(f"`compute: sagemaker` needs {', '.join(missing)}")
            if self.hardware.processes % self.sagemaker.instance_count:
                raise ValueError("hardware.processes must be a multiple of sagemaker.instance_count")
        return self

    @model_validator(mode="after")
    def _agree(self) -> Self:
        gdpo = self.gdpo
        if gdpo.enabled and gdpo.batch_size * gdpo.accumulation * self.hardware.processes % gdpo.generations:
            raise ValueError(
                "gdpo.batch_size × gdpo.accumulation × hardware.processes must be a multiple of gdpo.generations"
            )
        if gdpo.enabled and gdpo.rewards.get("judge") and not self.judge:
            raise ValueError("gdpo.rewards has `judge`, so set the `judge` endpoint")
        if "muon" in (self.sft.optimizer, gdpo.enabled and gdpo.optimizer) and (
            not self.sft.lora or self.hardware.zero2
        ):
            raise ValueError("`optimizer: muon` needs sft.lora, and does not work with hardware.zero2")
        names = ["synthetic", *(one.name.lower() for one in self.imports)]
        names += [source.name.lower() for source in self.mining.sources]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two sets or sources are named {twice!r}; give one another `name`")
        return self


def _load(text: str, origin: str, kind: str = "rt") -> Any:
    try:
        return YAML(typ=kind).load(text)
    except YAMLError as error:
        raise FigsmithError(f"{origin} is not valid YAML: {error}") from error


def parse_settings(text: str, origin: str, only: str | None = None) -> Settings:
    """Settings from YAML. `origin` names the text in messages. With `only`, all other keys are left unread."""
    if (tree := _load(text, origin, "safe")) is None:
        raise FigsmithError(f"{origin} is empty. Delete it and run `figsmith init` for a profile's settings.")
    try:
        return Settings.model_validate({only: tree.get(only)} if only and isinstance(tree, dict) else tree)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(
                ": "
            )
            for fault in error.errors()
        ]
        raise FigsmithError(f"{origin}: " + "\n  ".join(faults)) from None


def with_overrides(text: str, overrides: Sequence[str], origin: str) -> str:
    """The YAML with each `KEY=VALUE` set, and its comments kept. A number in a key picks an item of a list."""
    if not overrides:
        return text
    tree = _load(text, origin) or {}
    for override in overrides:
        key, equals, value = override.partition("=")
        *path, last = key.strip().split(".")
        branch = tree
        try:
            for step in path:
                place = int(step) if isinstance(branch, list) else step
                if isinstance(branch, dict) and branch.get(place) is None:
                    branch[place] = {}
                branch = branch[place]
            if not equals:
                raise ValueError("it has no `=`")
            branch[int(last) if isinstance(branch, list) else last] = _load(value, f"The value of {key}")
        except (ValueError, TypeError, IndexError) as error:
            raise FigsmithError(f"Cannot set {override!r}: {error}. Write it like sft.steps=100.") from error
    return _dump(tree)


def with_places(text: str, donor: str) -> str:
    """The YAML with the donor's places instead of its own, and unchanged if they are the same."""
    tree, given = _load(text, "The settings"), _load(donor, "The settings") or {}
    if all(tree.get(name) == given.get(name) for name in PLACES):
        return text
    for name in PLACES:
        tree.pop(name, None)
    tree.update({name: given[name] for name in PLACES if name in given})
    return _dump(tree)


def recipe_of(text: str) -> list[str]:
    """What settings say, comments included, apart from their layout and their places."""
    return _dump(_load(with_places(text, ""), "The settings")).split()


def _dump(tree: Any) -> str:
    written, writer = io.StringIO(), YAML()
    writer.indent(sequence=4, offset=2)
    writer.width = 200
    writer.dump(tree, written)
    return written.getvalue()
