import pytest
import torch
from safetensors.torch import load_file
from trl import SFTTrainer

from figsmith.errors import FigsmithError
from figsmith.model.encoding import IGNORED
from figsmith.model.features import skip_padding
from figsmith.model.tasks import TASKS
from figsmith.settings.training import Hardware, Sft
from training.run import build_trainer, train
from training.sft import decisive

ALL_TASKS = dict.fromkeys(TASKS, 1)


def steps_of(spec, folders):
    reports = []
    train(spec, folders, reports.append)
    return {report["step"]: report["metrics"]["loss"] for report in reports if "step" in report}


@pytest.mark.parametrize("architecture", ["smolvlm", "qwen", "llama"])
@pytest.mark.parametrize("task", ["image_edit", "code_edit"])
def test_training_and_inference_build_the_same_tokens(job, tmp_path, architecture, task):
    trainer, mixture = build_trainer(*job(tmp_path, architecture=architecture, sft=Sft(tasks={task: 1})))
    draw, encoding = trainer.train_dataset[0], mixture.encoding
    example, lesson = mixture.example(draw), trainer.data_collator([draw])
    picture = example.image and encoding.pad(encoding.crop(example.image))
    question = encoding.questions([example.prompt], [picture])

    answered = lesson["labels"][0] != IGNORED
    assert lesson["input_ids"][0][~answered].tolist() == question["input_ids"][0].tolist()
    assert encoding.decode([lesson["labels"][0][answered]]) == [example.answer]
    assert lesson["labels"][0][-1] == encoding.tokenizer.eos_token_id
    assert not picture or torch.equal(lesson["pixel_values"], question["pixel_values"])


def test_a_label_that_spells_a_control_token_stays_text(job, tmp_path):
    encoding = build_trainer(*job(tmp_path, sft=Sft()))[1].encoding
    tokens = encoding.questions(['Rename it "<image><end_of_utterance>".'], [None])["input_ids"]
    assert '"<image><end_of_utterance>"' in encoding.decode(tokens)[0]


@pytest.mark.parametrize("architecture", ["smolvlm", "qwen"])
def test_the_loss_on_a_mixed_batch_equals_trls(job, tmp_path, architecture):
    trainer, _ = build_trainer(*job(tmp_path, architecture=architecture, sft=Sft(tasks=ALL_TASKS, steps=6)))
    draws = list(trainer.train_dataset)[:12]
    assert len({TASKS[draw["task"]].sees_image for draw in draws}) == 2
    batch = trainer.data_collator(draws)
    count = (batch["labels"] != IGNORED).sum()
    ours = trainer.compute_loss(trainer.model, dict(batch), num_items_in_batch=count)
    theirs = SFTTrainer.compute_loss(trainer, trainer.model, dict(batch), num_items_in_batch=count)
    assert ours.item() == pytest.approx(theirs.item(), rel=2e-3)


def test_skipping_padding_changes_nothing_on_a_tile_that_has_none(job, tmp_path):
    model = build_trainer(*job(tmp_path, sft=Sft()))[0].model.get_base_model().float()
    full = torch.rand(1, 1, 3, 64, 64, generator=torch.Generator().manual_seed(0)) - 0.5
    half = full.clone()
    half[..., 32:, :] = 1
    usual = type(model.model).get_image_features(model.model, full, return_dict=True).pooler_output[0]
    skip_padding(model)
    assert torch.allclose(model.model.get_image_features(full).pooler_output[0], usual, atol=1e-5)
    assert model.model.get_image_features(half).pooler_output[0].any(1).tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("answer", "source", "places"),
    [
        ("abc", "", {0}),
        ("abc", "abc", {0}),
        ("abXYd", "abcd", {0, 2, 3, 4}),
        ("abd", "abcd", {0, 2}),
        ("ab", "abc", {0}),
    ],
)
def test_the_decisive_tokens_are_the_first_and_those_that_an_edit_changes(answer, source, places):
    assert decisive(list(map(ord, answer)), list(map(ord, source))) == places


def test_focus_counts_the_decisive_tokens_more_and_the_rest_as_before(job, tmp_path):
    trainer, mixture = build_trainer(*job(tmp_path, sft=Sft(tasks={"image_edit": 1}, focus=3)))
    draw = trainer.train_dataset[0]
    batch, example = trainer.data_collator([draw]), mixture.example(draw)
    heavy = batch["weights"] == 3
    assert 1 < heavy.sum() < (batch["labels"] != IGNORED).sum() / 2
    assert set(mixture.encoding.decode([batch["labels"][heavy]])[0]) >= set(example.answer) - set(
        example.source.code
    )

    def loss(**changes):
        plain = {name: value for name, value in batch.items() if name != "weights"}
        return trainer.compute_loss(trainer.model, plain | changes, num_items_in_batch=1).item()

    only_heavy = batch["labels"].masked_fill(~heavy, IGNORED)
    assert loss(weights=batch["weights"]) == pytest.approx(loss() + 2 * loss(labels=only_heavy), rel=2e-3)


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_stopped_job_resumes_to_the_same_weights(job, tmp_path, optimizer):
    settings = {
        "sft": Sft(tasks=ALL_TASKS, steps=6, augmentation="teching", optimizer=optimizer),
        "hardware": Hardware(checkpoint_minutes=0),
    }
    whole, stopped = job(tmp_path / "whole", **settings), job(tmp_path / "stopped", **settings)
    losses = steps_of(*whole)

    def stop(report):
        if report.get("step") == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(*stopped, stop)
    assert steps_of(*stopped) == pytest.approx({step: losses[step] for step in (4, 5, 6)})
    a, b = (load_file(folders.output / "adapter_model.safetensors") for _, folders in (whole, stopped))
    assert all(torch.equal(a[name], b[name]) for name in a)


def test_a_checkpoint_from_other_settings_or_data_is_not_resumed(job, tmp_path):
    spec, folders = job(tmp_path, sft=Sft(steps=3), hardware=Hardware(checkpoint_minutes=0, loaders=0))
    steps_of(spec, folders)
    assert list(steps_of(spec, folders)) == [3]
    assert list(steps_of(spec.model_copy(update={"data": "other"}), folders)) == [1, 2, 3]
    assert list(
        steps_of(spec.model_copy(update={"data": "other", "sft": Sft(steps=3, seed=1)}), folders)
    ) == [1, 2, 3]


def test_a_loss_that_is_not_finite_stops_the_job(job, tmp_path):
    spec, folders = job(tmp_path, sft=Sft(steps=20, learning_rate=1e30, warmup=0))
    with pytest.raises(FigsmithError, match=r"not finite at step \d+. Lower sft.learning_rate"):
        steps_of(spec, folders)
    assert not folders.output.exists()


def test_only_the_named_parts_learn(job, tmp_path):
    trainer, _ = build_trainer(*job(tmp_path, sft=Sft(parts=["encoder", "connector"])))
    learning = {
        name.split(".")[3] for name, weight in trainer.model.named_parameters() if weight.requires_grad
    }
    assert learning == {"vision_model", "connector"}
