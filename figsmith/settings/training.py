"""Settings for the model and its two stages of training."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from figsmith.model.tasks import TASKS
from figsmith.settings.section import Section

RewardName = Literal["structure", "edits", "preservation", "selfsim", "judge"]


class Model(Section):
    base: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    """A Hub name or a folder."""
    revision: str = "main"
    """A branch, tag or commit on the Hub."""
    resolution: int = Field(512, ge=32, le=4096)
    """The longest side of an image, in pixels, after cropping to the ink."""
    skip_padding: bool = False
    """Encode only the inked part of each tile. SmolVLM only, and not with vLLM."""


class Lora(Section):
    rank: int = Field(32, gt=0)
    """The adapter's rank."""
    alpha: float = Field(32, gt=0)
    """Its scale is alpha over the rank."""
    dropout: float = Field(0.0, ge=0, lt=1)
    """On the adapter's input."""
    rslora: bool = False
    """Scale by alpha over the rank's square root instead."""
    targets: Literal["all", "qkv"] = "all"
    """Every linear layer, or attention's query, key and value projections."""


class Stage(Section):
    """What SFT and GDPO have in common."""

    tasks: dict[str, NonNegativeFloat] = {"image_to_code": 3, "image_edit": 1}
    """Each task's weight in the mixture."""
    emphasis: dict[str, NonNegativeFloat] = {}
    """How much more often a record is drawn, by its language, kind, level, style, origin or source."""
    steps: int | None = Field(None, gt=0)
    """Optimiser steps. Without it, `epochs` decides."""
    epochs: float = Field(1, gt=0)
    """Draws for each record that can pose a task."""
    batch_size: int = Field(4, gt=0)
    """Sequences in one forward pass of one process."""
    accumulation: int = Field(1, gt=0)
    """Forward passes in one step."""
    optimizer: Literal["adamw", "muon"] = "adamw"
    """Muon, with whitened inputs, is for LoRA without ZeRO-2. It wants about seven times AdamW's rate."""
    learning_rate: float = Field(8e-4, gt=0)
    """The peak rate."""
    scheduler: Literal["cosine", "linear", "constant"] = "cosine"
    warmup: float = Field(0.05, ge=0, lt=1)
    """The share of steps that raise the rate from zero."""
    weight_decay: float = Field(0.0, ge=0)
    """Decoupled from the gradient."""
    max_tokens: int = Field(1024, gt=0)
    """A sample with a longer answer, or longer prompt text, is counted and dropped."""
    augmentation: Literal["none", "light", "teching"] = "none"
    seed: int = 0
    """Decides the draws, their augmentation and the adapter's start."""

    @field_validator("tasks")
    @classmethod
    def _known_tasks(cls, tasks: dict[str, float]) -> dict[str, float]:
        if unknown := [name for name in tasks if name not in TASKS]:
            raise ValueError(f"unknown task {unknown[0]!r}; choose from {', '.join(TASKS)}")
        if not any(tasks.values()):
            raise ValueError("give at least one task a weight above zero")
        return {name: tasks[name] for name in TASKS if tasks.get(name)}


class Sft(Stage):
    lora: Lora | None = Lora()
    """Null trains the weights themselves."""
    parts: list[Literal["language", "connector", "encoder"]] = Field(["language"], min_length=1)
    """What learns."""
    focus: float = Field(1, ge=1)
    """The loss's weight on an answer's first token, which names the kind, and on the tokens that an edit changes."""
    sequence: list[list[str]] = []
    """Tasks in phases, trained one after another. Empty trains all jointly."""

    @model_validator(mode="after")
    def _phases_cover_tasks(self) -> Self:
        phased = sorted(name for phase in self.sequence for name in phase)
        if self.sequence and (phased != sorted(self.tasks) or not all(self.sequence)):
            raise ValueError(
                f"sequence must name each of {', '.join(self.tasks)} once, in phases that are not empty"
            )
        return self


class Gdpo(Stage):
    enabled: bool = True
    """False stops after SFT."""
    rewards: dict[RewardName, NonNegativeFloat] = {"structure": 1, "edits": 1}
    """Each reward's weight. Compiling and format gate them all."""
    algorithm: Literal["gdpo", "grpo"] = "gdpo"
    """GRPO sums the rewards before it normalises them."""
    generations: int = Field(8, ge=2)
    """Rollouts for one prompt."""
    batch_size: int = Field(8, gt=0)
    """Rollouts in one forward pass of one process."""
    learning_rate: float = Field(2e-5, gt=0)
    """The peak rate."""
    scheduler: Literal["cosine", "linear", "constant"] = "constant"
    warmup: float = Field(0.0, ge=0, lt=1)
    """The share of steps that raise the rate from zero."""
    temperature: float = Field(1.0, gt=0)
    """For sampling rollouts."""
    top_p: float = Field(1.0, gt=0, le=1)
    """For sampling rollouts."""

    @model_validator(mode="after")
    def _can_be_rewarded(self) -> Self:
        if prose := [name for name in self.tasks if TASKS[name].output != "code"]:
            raise ValueError(f"rewards need code to compile, and {prose[0]} writes none")
        if not any(self.rewards.values()):
            raise ValueError("give at least one reward a weight above zero")
        return self


class Hardware(Section):
    """How a job uses its machine."""

    processes: int = Field(1, gt=0)
    """One for each GPU, started through Accelerate."""
    zero2: bool = False
    """Shard the optimiser with DeepSpeed ZeRO-2, on GPUs."""
    recompute: bool = False
    """Gradient checkpointing: less memory for more time."""
    loaders: int = Field(1, ge=0)
    """Worker processes that decode and augment images."""
    checkpoint_minutes: float = Field(5, ge=0)
    """Time between checkpoints."""
