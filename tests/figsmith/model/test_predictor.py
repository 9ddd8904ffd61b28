import json
import threading

import pytest

from figsmith.errors import FigsmithError
from figsmith.languages import get_language
from figsmith.model.predictor import Code, Predictor, _start
from orchestration.cli import predict
from tests.records import png

BEFORE, AFTER, BROKEN = (
    'flowchart LR\nA["in"] --> B["out"]',
    'flowchart LR\nA["in"] --> B["exit"]',
    "flowchart LR\nA -->",
)


class Scripted:
    """A back end that gives set replies, a list for each call."""

    def __init__(self, *rounds):
        self.rounds, self.asked = list(rounds), []

    def generate(self, requests, decoding):
        self.asked.append((list(requests), decoding.temperature))
        return iter(self.rounds.pop(0))


@pytest.fixture
def replying(monkeypatch, tmp_path):
    (tmp_path / "in.mmd").write_text(BEFORE)
    (tmp_path / "in.png").write_bytes(png("in"))
    monkeypatch.chdir(tmp_path)

    def script(*rounds):
        backend = Scripted(*rounds)
        monkeypatch.setattr(predict, "load", lambda _, __, retries: Predictor(backend, retries=retries))

    return script


def test_only_what_fails_to_compile_is_sampled_again():
    backend = Scripted([BEFORE, BROKEN], [BROKEN], [AFTER])
    results = Predictor(backend).convert([png("a"), png("b")])
    assert [(r.code, r.compiled, r.attempts) for r in results] == [(BEFORE, True, 1), (AFTER, True, 3)]
    assert [(len(requests), temperature > 0) for requests, temperature in backend.asked] == [
        (2, False),
        (1, True),
        (1, True),
    ]


def test_the_renderer_starts_while_the_model_writes(monkeypatch):
    mermaid, started = get_language("mermaid"), threading.Event()
    compile_ = mermaid.compile
    monkeypatch.setattr(mermaid, "compile", lambda *a, **named: started.set() or compile_(*a, **named))
    _start.cache_clear()
    waiting = (BEFORE if started.wait(30) else BROKEN for _ in range(1))
    [result] = Predictor(Scripted(waiting), retries=0).convert([png("a")])
    assert result.compiled


@pytest.mark.parametrize(("tasks", "sees_image"), [(("code_edit",), False), (("image_edit",), True)])
def test_code_is_edited_by_the_task_that_the_model_knows(tasks, sees_image):
    backend = Scripted([AFTER])
    result = Predictor(backend, tasks).edit(Code(BEFORE, "mermaid"), "Rename it.")
    assert (backend.asked[0][0][0].image is not None) == sees_image
    assert len(result.changes) == 1 and "out" in result.changes[0] and "exit" in result.changes[0]


def test_an_empty_or_huge_instruction_is_refused():
    for text in (" ", "x" * 30_000):
        with pytest.raises(FigsmithError, match="instruction"):
            Predictor(Scripted()).edit(Code(BEFORE, "mermaid"), text)


def test_when_nothing_compiles_the_best_attempt_is_shown_and_no_file_is_replaced(
    figsmith, replying, tmp_path
):
    replying([BROKEN], ["worse"])
    result = figsmith("edit", "in.mmd", "Rename it.", "--retries", 1, "-o", "in.mmd")
    assert (result.exit_code, result.stdout.strip()) == (1, BROKEN)
    assert "None of 2 attempts compiled" in result.stderr
    assert (tmp_path / "in.mmd").read_text() == BEFORE


def test_edit_lists_its_changes_and_leaves_its_input(figsmith, replying, tmp_path):
    replying([AFTER], [AFTER], [BEFORE], [AFTER])
    for file in ("in.mmd", "in.png"):
        result = json.loads(figsmith("edit", file, "Rename it.", "--json").stdout)
        assert (result["code"], result["compiled"], len(result["changes"])) == (AFTER, True, 1)
    assert figsmith("edit", "in.mmd", "Rename it.", "-o", ".").exit_code == 1
    assert (tmp_path / "in.mmd").read_text() == BEFORE


@pytest.mark.parametrize(
    ("name", "start"), [("a.mmd", b"flowchart"), ("a.PNG", b"\x89PNG"), ("a.svg", b"<"), ("a.pdf", b"%PDF")]
)
def test_the_output_is_written_in_the_form_that_its_name_asks_for(figsmith, replying, tmp_path, name, start):
    replying([AFTER])
    assert figsmith("draw", "Two boxes.", "-o", name).exit_code == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_an_unreadable_image_does_not_cost_the_others_their_result(figsmith, replying, tmp_path):
    (tmp_path / "cut.png").write_bytes(png("cut")[:40])
    replying([AFTER])
    result = figsmith("convert", "cut.png", "in.png", "-o", "out")
    assert result.exit_code == 1 and "cut.png" in result.stderr
    assert (tmp_path / "out" / "in.mmd").read_text().strip() == AFTER


def test_without_a_champion_the_message_says_how_to_get_one(figsmith, tmp_path):
    figsmith("init", tmp_path)
    result = figsmith("-C", tmp_path, "draw", "Two boxes.")
    assert result.exit_code == 1 and "no champion yet. `figsmith run` trains one" in result.stderr
