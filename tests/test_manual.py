"""The manual's examples run, its links lead somewhere, and its scores are the recorded ones."""

import doctest
import importlib
import re
from pathlib import Path

import numpy as np
import pytest

import keras_pointgraph as kpg
from keras_pointgraph.zoo import registry
from tests.helpers import tensorflow_only

ROOT = Path(__file__).parents[1]
README, DOCS, CARDS = ROOT / "README.md", sorted(ROOT.glob("docs/*.md")), sorted(ROOT.glob("zoo/*/README.md"))
TRAINED = [record for record in kpg.zoo.list_presets() if record.has_weights]
WITH_EXAMPLES = [path for path in sorted(ROOT.glob("keras_pointgraph/**/*.py")) if ">>> " in path.read_text("utf-8")]


def short(path):
    return str(path.relative_to(ROOT))


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def row(page, start):
    return next(line for line in page.read_text("utf-8").splitlines() if line.startswith(f"| {start}"))


@tensorflow_only
@pytest.mark.parametrize(
    "page",
    [
        README,
        *(pytest.param(page, marks=pytest.mark.slow) for page in DOCS if examples(page) and page.stem != "formats"),
    ],
    ids=short,
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert examples(page)
    for example in examples(page):
        exec(example, {})


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=short)
def test_docstring_examples(path):
    module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"))
    result = doctest.testmod(module, extraglobs={"np": np, "kpg": kpg, "KNNGraph": kpg.layers.KNNGraph})
    assert result.attempted and not result.failed


@pytest.mark.parametrize("page", [README, *DOCS, *CARDS], ids=short)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("record", TRAINED, ids=lambda record: record.name)
def test_scores_are_the_recorded_ones(record):
    card, measured = ROOT / "zoo" / record.name / "README.md", registry.measurements(record.name)
    quoted = re.findall(r"(\d+\.\d) (?:instance |class )?(?:mIoU|accuracy)", row(README, f"[`{record.name}`]"))
    assert quoted == [f"{value:.1f}" for value in list(record.scores.values())[:2]]
    assert re.findall(r"\d+\.\d", row(card, "**This preset**")) == [f"{value:.1f}" for value in record.scores.values()]
    for name, value in measured["by_class"].items():
        assert row(card, f"{name} |").split("|")[2].strip() == f"{value:.1f}"
    if "without_colors" in measured:
        wanted = [f"{value:.1f}" for value in measured["without_colors"]["scores"].values()]
        assert re.findall(r"\d+\.\d", row(card, "Without colour")) == wanted
    assert f"Releases scored on test: {measured['test_evaluations']}." in card.read_text("utf-8")


def test_every_preset_has_a_card():
    assert [card.parent.name for card in CARDS] == registry.names()
