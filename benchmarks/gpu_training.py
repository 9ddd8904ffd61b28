"""Each profile's SFT, GDPO and prediction on one GPU, with random weights: samples a second, and peak memory.

    python -m benchmarks.gpu_training editikz-4b              # on an H100; downloads nothing
    python -m benchmarks.gpu_training editikz-4b --tiny       # a tiny model, which a CPU can run
    python -m benchmarks.gpu_training gpu --set sft.batch_size=4

The Qwen3.5 profiles get a full-size Qwen3.5-4B, and the others a tiny model of their architecture. Each sample has one
image at the profile's resolution and 550 answer tokens. EdiTikZ trained 1.46 samples a second on each H100.

Random weights write nothing that compiles or ends. So each rollout runs to 550 tokens and is not masked, and its reward
is SelfSim on noise, plus a number that differs within a group. Every rollout then has a gradient: the costliest case.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path
from unittest import mock

import torch
import transformers
from accelerate.utils import release_memory
from PIL import Image
from trl import GRPOConfig

from figsmith.corpus.records import Figure, Provenance
from figsmith.corpus.store import Corpus
from figsmith.model.backends import Request
from figsmith.model.images import to_jpeg
from figsmith.model.local import LocalBackend
from figsmith.model.manifest import describe_model
from figsmith.settings.models import Decoding
from figsmith.settings.params import PROFILES, parse_settings, with_overrides
from tests.tiny import qwen_processor, save_tiny
from training.rewards import Referee
from training.run import train
from training.spec import Folders, JobSpec

GPU = torch.cuda.is_available()


def save_full_size(folder):
    processor, token_ids = qwen_processor()
    text = {"vocab_size": 248320, "hidden_size": 2560, "intermediate_size": 9216, "num_hidden_layers": 32}
    text |= {"num_attention_heads": 16, "num_key_value_heads": 4, "head_dim": 256}
    text |= {"tie_word_embeddings": True, "eos_token_id": processor.tokenizer.eos_token_id}
    vision = {"depth": 24, "hidden_size": 1024, "intermediate_size": 4096, "num_heads": 16}
    config = transformers.Qwen3_5Config(
        text_config=text,
        vision_config=vision | {"out_hidden_size": 2560},
        tie_word_embeddings=True,
        **token_ids,
    )
    with torch.device("cuda"):
        model = transformers.AutoModelForImageTextToText.from_config(config, dtype=torch.bfloat16)
    print(f"{model.num_parameters() / 1e9:.2f} billion parameters on an {torch.cuda.get_device_name()}")
    model.save_pretrained(folder)
    processor.save_pretrained(folder)


def noise(seed):
    """Large enough to be shown at any profile's full resolution."""
    picture = Image.frombytes("L", (100, 100), random.Random(seed).randbytes(100 * 100))
    return to_jpeg(picture.resize((800, 800)), 75)


def noise_corpus(folder, count, tokens):
    """Random pictures, and answers of digits, which the tokenizers give one token each."""
    rng, corpus = random.Random(0), Corpus.create(folder)
    shared = {"language": "mermaid", "kind": "flowchart"}
    shared["provenance"] = Provenance(origin="synthetic", source="noise")
    for split in ("train", "rl"):
        codes = ("".join(rng.choices("0123456789", k=tokens)) for _ in range(count))
        figures = (Figure.create(code=c, image=noise(c), group=c, split=split, **shared) for c in codes)
        corpus.figures.write(f"{split}-0", figures)
    corpus.finish({})
    return folder


def noise_rewards(referee, examples, replies):
    scores = [referee.instruments.selfsim(e.image, noise(row)) + row % 3 for row, e in enumerate(examples)]
    return [], dict.fromkeys(referee.names, scores)


def timed(spec, folders):
    stage, ticks, metrics = spec.gdpo or spec.sft, [], []

    def report(message):
        if "step" in message:
            ticks.append(time.perf_counter())
            metrics.append(message["metrics"])

    release_memory()
    GPU and torch.cuda.reset_peak_memory_stats()
    train(spec, folders, report)
    steady = ticks[(len(ticks) - 1) // 3 :]  # Kernels compile during the first steps.
    rate = stage.batch_size * stage.accumulation * (len(steady) - 1) / (steady[-1] - steady[0])
    peak = torch.cuda.max_memory_allocated() / 2**30 if GPU else 0
    print(
        f"{spec.stage}: {rate:.2f} samples a second, {peak:.1f} GiB at most, loss {metrics[0]['loss']:.3g} to "
        f"{metrics[-1]['loss']:.3g}, last gradient norm {metrics[-1]['grad_norm']:.3g}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profile", choices=PROFILES)
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--tokens", type=int, default=550)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()
    changes = ["hardware.processes=1", "sft.steps=10", "gdpo.steps=2", "gdpo.accumulation=4"]
    changes += ["sft.tasks={image_to_code: 1}", "gdpo.tasks={image_to_code: 1}", "gdpo.rewards={selfsim: 1}"]
    changes += [f"sft.max_tokens={given.tokens + 99}", f"gdpo.max_tokens={given.tokens + 1}", *given.set]
    text = with_overrides(PROFILES[given.profile].read_text(), changes, given.profile)
    settings = parse_settings(text, given.profile)
    family = next(name for name in ("qwen", "llama", "smolvlm") if name in settings.model.base.lower())
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        base, last = home / "base", home / "sft"
        save_full_size(base) if family == "qwen" and not given.tiny else save_tiny(family, base)
        corpus = noise_corpus(home / "corpus", 400, given.tokens)
        shared = {"data": "", "code": "", "hardware": settings.hardware}
        start = describe_model(str(base)).model_copy(
            update=settings.model.model_dump(include={"resolution", "skip_padding"})
        )
        timed(JobSpec(parent=start, sft=settings.sft, **shared), Folders(corpus, None, home / "saved", last))
        if settings.gdpo.enabled:
            spec = JobSpec(parent=describe_model(str(last)), gdpo=settings.gdpo, **shared)
            unmasked = {"mask_truncated_completions": False}
            with (
                mock.patch.object(Referee, "__call__", noise_rewards),
                mock.patch("training.run.toolchains", dict),  # Nothing is rendered.
                mock.patch("training.gdpo.GRPOConfig", lambda **named: GRPOConfig(**named | unmasked)),
            ):
                timed(spec, Folders(corpus, last, home / "saved", last := home / "gdpo"))
        release_memory()
        requests = [Request("Read this.", noise(0)), Request("Read this too.", noise(1)), Request("Draw.")]
        replies = LocalBackend(str(last)).generate(requests, Decoding(max_tokens=8))
        print("prediction:", list(replies))


if __name__ == "__main__":
    main()
