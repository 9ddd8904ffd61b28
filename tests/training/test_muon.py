import pytest
import torch

from figsmith.errors import FigsmithError
from figsmith.settings.params import parse_settings
from figsmith.settings.training import Sft
from training.muon import MOMENTUM, WhitenedMuon, whitener
from training.run import build_trainer


def lopsided_inputs():
    return torch.randn(4000, 16, generator=torch.Generator().manual_seed(0)) + 10


def test_whitening_evens_out_a_shared_mean_and_keeps_the_energy():
    rows = lopsided_inputs()
    white = rows @ whitener(rows.T @ rows)
    assert torch.linalg.cond(rows) > 30 and torch.linalg.cond(white) < 2
    assert white.norm().item() == pytest.approx(rows.norm().item(), rel=1e-3)


@pytest.mark.parametrize("decay", [0, 0.5])
def test_a_step_equals_muons_on_whitened_inputs(decay):
    rows = lopsided_inputs()
    matrix = whitener(rows.T @ rows)
    plain = torch.randn(4, 16, generator=torch.Generator().manual_seed(1)).requires_grad_()
    ours = (plain.detach() @ matrix).requires_grad_()
    start = ours.detach().clone()
    pairs = (
        (
            plain,
            rows @ matrix,
            torch.optim.Muon([plain], 0.1, decay, MOMENTUM, adjust_lr_fn="match_rms_adamw"),
        ),
        (ours, rows, WhitenedMuon([ours], {ours: matrix}, 0.1, decay)),
    )
    for weight, inputs, optimizer in pairs:
        (inputs @ weight.T - rows[:, :4]).square().mean().backward()
        optimizer.step()
    assert (ours - plain @ matrix).norm() < 0.1 * (ours - start).norm()


@pytest.mark.parametrize("architecture", ["smolvlm", "qwen", "llama"])
def test_muon_lowers_the_loss_of_each_architecture(job, tmp_path, architecture):
    sft = Sft(steps=8, batch_size=1, optimizer="muon", learning_rate=0.02, parts=["language", "encoder"])
    trainer, _ = build_trainer(*job(tmp_path, architecture=architecture, sft=sft))
    assert trainer.optimizer.whiteners
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert losses[-1] < losses[0]


@pytest.mark.parametrize(
    "text", ["sft: {optimizer: muon, lora: null}", "gdpo: {optimizer: muon}\nhardware: {zero2: true}"]
)
def test_muon_is_refused_where_it_cannot_work(text):
    with pytest.raises(FigsmithError, match=r"needs sft\.lora"):
        parse_settings(text, "params.yaml")
