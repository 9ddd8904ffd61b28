import json
import pickle
from collections import Counter

import pytest
from pydantic import ValidationError

from figsmith.errors import FigsmithError, Outage
from figsmith.languages import render
from figsmith.languages.checks import applied
from figsmith.settings.models import Endpoint
from figsmith.settings.synthesis import Synthesis, spread
from figsmith.synthesis import plan as planning
from figsmith.synthesis.build import build_diagrams, build_edits
from figsmith.synthesis.plan import edit_limits, plan
from figsmith.synthesis.rewording import reword
from figsmith.synthesis.sampling import generate, write
from figsmith.synthesis.shards import EditShard, diagram_shard
from figsmith.synthesis.statistics import sizes_table
from tests.training.judges import serving_judge

ORDER = {"kinds": ["graph", "packet"], "levels": ["easy"], "train": 2, "test": 1, "sketch": 0.3, "tikz": 1}
SETTINGS = Synthesis(diagrams=[ORDER], edits={"share": 1, "atoms": [1, 2]})


def entries(**settings):
    return [entry for shard in plan(Synthesis(**settings)) for entry in shard.entries]


@pytest.fixture(scope="module")
def diagrams(tmp_path_factory):
    return build_diagrams(SETTINGS, tmp_path_factory.mktemp("diagrams"))


@pytest.fixture(scope="module")
def pairs(diagrams, tmp_path_factory):
    return list(build_edits(SETTINGS, diagrams, tmp_path_factory.mktemp("edits"), None).pairs.read())


def test_the_summary_counts_what_was_ordered(diagrams):
    summary = diagrams.summary
    assert summary["kinds"] == {"graph": 3, "packet": 3, "tikz": 3}
    assert summary["splits"] == {"test": 3, "train": 6} and not summary["rejected"]
    assert "| graph | easy | 3 | (3, 3.0 ± 0.0, 3) | (2, 2.0 ± 0.0, 2) | - |" in sizes_table(summary["sizes"])


def test_a_pair_has_one_end_in_the_corpus_and_stays_in_its_group(diagrams, pairs):
    known = {figure.id for figure in diagrams.figures.read()}
    assert len(pairs) == len(known)
    for pair in pairs:
        assert (pair.source.id in known) != (pair.target.id in known)
        assert (pair.source.group, pair.source.split) == (pair.target.group, pair.target.split)
        assert pair.source.description != pair.target.description


def test_stored_checks_hold_in_both_languages(pairs):
    assert {pair.source.language for pair in pairs} == {"mermaid", "tikz"}
    for pair in pairs:
        ends = render(pair.source.language, [pair.source.code, pair.target.code], image=False)
        checks, (source, target) = [edit.checks for edit in pair.edits], (end.structure for end in ends)
        assert all(applied(checks, source, target)) and not any(applied(checks, source, source))


def test_edits_refuse_diagrams_from_other_settings(diagrams, tmp_path):
    with pytest.raises(FigsmithError, match="other settings"):
        build_edits(SETTINGS.model_copy(update={"seed": 1}), diagrams, tmp_path, None)


def test_a_shard_and_its_result_can_travel(diagrams):
    batch = pickle.loads(pickle.dumps(diagram_shard(pickle.loads(pickle.dumps(next(plan(SETTINGS)))))))
    assert batch.records == list(diagrams.figures.read("train"))


def test_raising_a_count_or_adding_an_order_keeps_what_was_there():
    order = {"train": 3, "test": 2, "sketch": 0.4, "tikz": 0.5}
    assert set(entries(diagrams=[order])) < set(entries(diagrams=[order | {"train": 9}, {"rl": 1}]))
    assert set(entries(diagrams=spread(21))) < set(entries(diagrams=spread(90)))


def test_small_counts_meet_their_shares():
    planned = entries(diagrams=[{"kinds": ["packet"], "train": 40, "sketch": 0.25, "varied": 0}])
    assert 9 <= Counter(entry.style for entry in planned)["sketch"] <= 11
    assert set(Counter(entry.level for entry in planned).values()) == {10}


def test_exact_counts_of_pairs_are_met():
    orders = [{"kinds": ["state", "c4"], "levels": [level], "train": 20} for level in ("easy", "hard")]
    settings = Synthesis(diagrams=orders, edits={"train": {"state": 13, "c4": 0}})
    jobs = [EditShard(shard, [], settings.edits, edit_limits(settings)) for shard in plan(settings)]
    assert Counter(e.kind for job in jobs for e in job.shard.entries if job.wants(e)) == {"state": 13}
    with pytest.raises(ValidationError, match="only 40 are ordered"):
        Synthesis(diagrams=orders, edits={"train": {"state": 41}})


def test_a_repeated_diagram_is_drawn_again(monkeypatch):
    monkeypatch.setattr(planning, "generate", lambda *cell: generate(*cell[:3], int(cell[3], 16) % 12))
    planned = entries(diagrams=[{"kinds": ["block"], "levels": ["easy"], "train": 10}])
    assert len({write(entry.diagram()) for entry in planned}) == 10


def test_a_teacher_words_the_instruction_and_the_checks_stay(pairs):
    texts = [f"Kindly do this: {edit.text}" for edit in pairs[0].edits]
    with serving_judge(f"```json\n{json.dumps(texts)}\n```") as url:
        (pair,) = reword(pairs[:1], Endpoint(url=url, model="polite"))
    assert (pair.author, pair.instruction) == ("teacher:polite", " ".join(texts))
    assert [edit.checks for edit in pair.edits] == [edit.checks for edit in pairs[0].edits]


def test_a_wording_that_changes_labels_is_refused(pairs):
    with serving_judge(json.dumps(['Rename "this" to "that".'] * len(pairs[0].edits))) as url:
        (pair,) = reword(pairs[:1], Endpoint(url=url, model="careless", retries=0))
    assert (pair.author, pair.instruction) == ("template", pairs[0].instruction) and pair.flags


def test_a_teacher_that_is_down_stops_the_stage(diagrams, tmp_path):
    with serving_judge("", status=503) as url, pytest.raises(Outage, match="gave no answer"):
        build_edits(SETTINGS, diagrams, tmp_path, Endpoint(url=url, model="down", retries=0))
