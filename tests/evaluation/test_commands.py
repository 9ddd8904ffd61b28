"""`figsmith score` and `figsmith evaluate`, on real Mermaid and TeX."""

import json
import re
import subprocess
import sys
from random import Random

import pandas as pd
import pytest

from evaluation.blind import swapped_rows
from evaluation.examples import examples_of
from figsmith.corpus.imports import read_folder
from figsmith.settings.evaluation import Evaluation

TIKZ = r"""\documentclass[tikz]{standalone}
\begin{document}
\begin{tikzpicture}%s
%s
\end{tikzpicture}
\end{document}"""
DRAWING = [
    r"\node at (0,0) {Mill};",
    r"\node at (4,2) {Shop};",
    r"\draw (1,0) -- (3,2);",
    r"\draw (0,2) circle (1);",
]


@pytest.fixture
def score(figsmith, tmp_path):
    """Scores pairs of texts, and gives the lines by name."""

    def run(pairs, suffix=".mmd", status=0):
        for side, folder in enumerate(folders := (tmp_path / "predicted", tmp_path / "expected")):
            folder.mkdir()
            for name, texts in pairs.items():
                if texts[side] is not None:
                    (folder / f"{name}{suffix}").write_text(texts[side])
        result = figsmith("score", *folders, "--json")
        assert result.exit_code == status, result.output
        return {line["name"]: line for line in map(json.loads, result.stdout.splitlines())}

    return run


def test_equivalent_spellings_score_one(score):
    lines = score(
        {
            "header": ("\ufeffgraph TD\r\n x[One] --> y[Two]", 'flowchart LR\n b["Two"]\n a["One"] --> b'),
            "inherit": ("classDiagram\n A <|-- B\n A : +x", "classDiagram\n B --|> A\n class A {\n+x\n}"),
            "undirected": ("graph LR\n a --- b", "graph LR\n b --- a"),
            "fenced": ("Here:\n```mermaid\ngraph LR\n a --> b\n```", "graph LR\n a --> b"),
            "bits": ('packet-beta\n+8: "a"\n+8: "b"', 'packet-beta\n0-7: "a"\n8-15: "b"'),
        }
    )
    assert {name: line["structure_f1"] for name, line in lines.items()} == dict.fromkeys(lines, 1)
    assert (lines["inherit"]["member_f1"], lines["header"]["member_f1"], lines["header"]["ted"]) == (
        1,
        None,
        None,
    )


def test_a_missing_prediction_scores_zero_and_a_broken_reference_is_not_scored(score):
    good = "graph LR\n a --> b"
    lines = score({"broken": ("((", good), "missing": (None, good), "unfair": (good, "((")}, status=1)
    assert [line["node_f1"] for line in lines.values()] == [0, 0, None]
    assert "reference does not compile" in lines["unfair"]["error"]


def test_tikz_is_scored_by_content_and_relative_place(score):
    def figure(lines, options=""):
        return TIKZ % (options, "\n".join(lines))

    variants = {
        "reordered": figure(DRAWING[::-1], "[xshift=3cm]"),
        "scaled": figure(DRAWING, "[scale=2, transform shape]"),
        "renamed": figure(line.replace("Shop", "Barn") for line in DRAWING),
        "heap": figure(line.replace("(4,2)", "(0,0)") for line in DRAWING),
        "bare": figure(DRAWING[:3]),
    }
    lines = score({name: (code, figure(DRAWING)) for name, code in variants.items()}, ".tex")
    found = {name: (line["text_f1"], line["path_f1"]) for name, line in lines.items()}
    assert found == {
        "reordered": (1, 1),
        "scaled": (1, 1),
        "renamed": (0.5, 1),
        "heap": (0.5, 1),
        "bare": (1, 2 / 3),
    }
    assert lines["renamed"]["ted"] < lines["bare"]["ted"]


def test_real_drawings_score_one_when_disguised_and_zero_when_blank(score, real_data):
    pairs, rng = {}, Random(0)
    for path in sorted(real_data.glob("handdrawn/*/*.mmd")):
        code, names = path.read_text(), rng.sample(range(100), 100)
        head, *lines = re.sub(r"\bn(\d+)\b", lambda n, names=names: f"x{names[int(n[1])]}", code).splitlines()
        pairs[f"same {path.stem}"] = "\n".join([head, *rng.sample(lines, len(lines))]), code
        pairs[f"blank {path.stem}"] = re.sub(r'"[^"]*"', '" "', code), code
    lines = score(pairs)
    assert len(lines) == 224
    for name, line in lines.items():
        assert {v for key, v in line.items() if "_f1" in key} - {None} == {name.startswith("same")}, name


def test_scoring_imports_nothing_heavy():
    probe = "import sys, evaluation.files; print({'torch', 'pandas', 'mlflow', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_a_file_of_predictions_is_scored_beside_the_blind_baseline(figsmith, photos, tmp_path):
    entries = [{"name": p.stem, "prediction": p.read_text()} for p in sorted(photos.glob("*.mmd"))[:3]]
    (path := tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, entries)))
    words = "--data", photos, "--metrics", "structure", "--json"
    summary = json.loads(figsmith("evaluate", "--model", path, *words, "-o", tmp_path / "report").stdout)
    assert (summary["n"], summary["missing"], summary["node_f1_tolerant"]) == (6, 3, 0.5)
    assert summary["blind"]["node_f1"] < 1
    assert "ignores the image" in (tmp_path / "report/report.html").read_text()
    again = json.loads(figsmith("evaluate", "--model", tmp_path / "report/rows.parquet", *words).stdout)
    assert again["score"] == summary["score"]
    path.write_text('{"name": "p0"}')
    assert "line 1, needs" in figsmith("evaluate", "--model", path, *words).stderr


def test_an_endpoint_is_scored_on_images_without_code(figsmith, photos, service):
    for code in photos.glob("*.mmd"):
        code.unlink()
    endpoint, _ = service(lambda _: "graph LR\n a --> b")
    result = figsmith("evaluate", "--model", endpoint.url, "--data", photos, "--metrics", "bleu", "--json")
    summary = json.loads(result.stdout)
    assert (summary["n"], summary["compile_rate"], summary["node_f1"]) == (6, 1, None)


def test_the_report_swaps_replies_between_series(figsmith, photos, tmp_path):
    data, entries = tmp_path / "data", []
    data.mkdir()
    for place, code in enumerate(sorted(photos.glob("*.mmd"))):
        name = f"{'ab'[place % 2]}_{place}"
        for file in photos.glob(f"{code.stem}.*"):
            (data / f"{name}{file.suffix}").write_bytes(file.read_bytes())
        entries.append({"name": name, "prediction": code.read_text()})
    (path := tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, entries)))
    figsmith("evaluate", "--model", path, "--data", data, "--metrics", "structure", "-o", tmp_path / "report")
    rows = pd.read_parquet(tmp_path / "report/rows.parquet")
    swapped = swapped_rows(rows, examples_of(read_folder(data, "data", "test"), Evaluation()))
    owners = dict(zip(rows["reply"], rows["name"], strict=True))
    assert [owners[reply][0] for reply in swapped["reply"]] == [
        {"a": "b", "b": "a"}[n[0]] for n in swapped["name"]
    ]
    assert swapped["node_f1"].mean() < rows["node_f1"].mean() == 1
    assert (tmp_path / "report/report.html").read_text().count("mine.jsonl, swapped") == 3
