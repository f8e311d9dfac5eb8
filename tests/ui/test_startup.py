"""Quick commands load no heavy library."""

import re

import pytest

HEAVY = {"torch", "chromadb", "litellm", "numpy", "onnxruntime", "apprise", "icalendar", "pypdf", "mcp"}


def imported(me, *arguments):
    log = me.spawn(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    return set(re.findall(r"\| +(\w+)$", log, re.MULTILINE))


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["show", "memories/"], ["remember", "Tea at four."]])
def test_no_heavy_imports(me, arguments):
    me.remember("Ana keeps bees.")
    loaded = imported(me, *arguments)
    assert "typer" in loaded
    assert not loaded & HEAVY


def test_recall_needs_neither_chroma_torch_nor_litellm(me):
    me.remember("Ana keeps bees.")
    me.recall("bees")
    assert imported(me, "recall", "bees") & {"chromadb", "torch", "litellm", "onnxruntime"} == {"onnxruntime"}
