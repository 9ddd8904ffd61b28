"""Supervised fine-tuning on the task mixture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from peft.helpers import disable_input_dtype_casting
from rapidfuzz.distance import Indel
from trl import SFTConfig, SFTTrainer

from figsmith.corpus.store import Corpus
from figsmith.errors import FigsmithError
from figsmith.model.encoding import IGNORED, Encoding
from figsmith.model.families import family_of
from figsmith.model.tasks import TASKS
from figsmith.settings.training import Sft
from training.arguments import shared_arguments
from training.mixture import Draw, Mixture
from training.spec import Folders, JobSpec


def decisive(answer: Sequence[int], source: Sequence[int]) -> set[int]:
    """The places in an answer where a choice is made: its start, and where it departs from an edit's source."""
    changes = (op for op in Indel.opcodes(source, answer) if source and op.tag != "equal")
    places = {place for op in changes for place in range(op.dest_start, max(op.dest_end, op.dest_start + 1))}
    return {0, *places} & set(range(len(answer)))


@dataclass
class Collator:
    """Turns draws into tensors. It runs in the loader's workers, with the augmentation."""

    mixture: Mixture
    focus: float = 1

    def __call__(self, draws: list[Draw]) -> dict[str, Any]:
        batch = self.mixture.lessons(draws)
        if self.focus != 1:
            batch["weights"] = torch.ones(batch["labels"].shape)
            for draw, labels, weights in zip(draws, batch["labels"], batch["weights"], strict=True):
                places, source = (labels != IGNORED).nonzero().flatten(), self._source(draw)
                weights[places[list(decisive(labels[places].tolist(), source))]] = self.focus
        return batch

    def _source(self, draw: Draw) -> list[int]:
        """The tokens of the answer that would leave the figure unchanged."""
        example = self.mixture.example(draw)
        if not example.source or not example.source.code or TASKS[example.task].output != "code":
            return []
        labels = self.mixture.encoding.lessons([""], [None], [example.source.code])["labels"]
        return list(labels[labels != IGNORED].tolist())


class AnswerTrainer(SFTTrainer):
    """Projects only the answers' positions to the vocabulary, as TRL does itself on GPUs, and weights them."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Whatever the architecture declares, the loss is a mean over all answer tokens of a step.
        self.model_accepts_loss_kwargs = True

    def compute_loss(
        self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        if inputs["input_ids"].is_cuda and "weights" not in inputs:
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        following = inputs["labels"].roll(-1, dims=1)
        answering = following != IGNORED
        # Padding is on the right, where causal attention never looks, so it needs no mask.
        wanted = {
            name: value
            for name, value in inputs.items()
            if name not in ("labels", "weights", "attention_mask")
        }
        # PEFT would widen each layer's input to the adapter's float32, only for autocast to narrow it again.
        with (
            self.accelerator.autocast(),
            disable_input_dtype_casting(model, not self.args.activation_checkpointing),
        ):
            logits = model(**wanted, logits_to_keep=answering, use_cache=False).logits
        losses = torch.nn.functional.cross_entropy(logits.float(), following[answering], reduction="none")
        if "weights" in inputs:
            losses = losses * inputs["weights"].roll(-1, dims=1)[answering]
        return losses.sum() * self.accelerator.num_processes / num_items_in_batch


def sft_trainer(
    spec: JobSpec, sft: Sft, folders: Folders, model: Any, encoding: Encoding
) -> tuple[Any, Mixture]:
    mixed = len({TASKS[name].sees_image for name in sft.tasks}) > 1
    if mixed and sft.batch_size > 1 and not family_of(model).mixes_rows:
        raise FigsmithError(
            "This model cannot batch text-only rows with images. Set sft.batch_size to 1 and raise sft.accumulation."
        )
    arguments = SFTConfig(
        **shared_arguments(spec, sft, folders),
        max_length=None,
        dataset_kwargs={"skip_prepare_dataset": True},
        train_sampling_strategy="sequential",
    )
    mixture = Mixture(Corpus.open(folders.corpus), "train", sft, encoding, folders.arrow)
    plan = mixture.plan(sft.batch_size * sft.accumulation * arguments.world_size, sft.sequence)
    return AnswerTrainer(
        model, arguments, Collator(mixture, sft.focus), plan, processing_class=encoding.processor
    ), mixture
