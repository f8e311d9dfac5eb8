"""What was released keeps working: vaults of format 1, and the installed package."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from person import Person

TESTS = Path(__file__).parent


def open_stored(home):
    shutil.copytree(TESTS / "format-1", home / "stored")
    return Person(home / "stored")


def test_a_format_1_vault_opens_whole(home, clock, provider):
    clock("2026-10-02T11:00:00+00:00")
    me = open_stored(home)
    live = ["Allergic to peanuts.", "Ana keeps bees.", "My dog is called Pretzel.", "The spare key is under the fern."]
    assert me.memories() == [*live, "We moved to Porto.", "周六带外婆去看牙医"]
    messages = ["Ana does.", "Noted.", "Remember that we moved to Porto.", "Who keeps bees?"]
    assert sorted(me.recall("anything", "-k", "99", "--kind", "message")) == messages
    assert {"I live in Ghent.", "My wrist is in a cast."} < set(me.recall("then", "--as-of", "2026-03-20", "-k", "99"))
    assert "Bleed the radiators" in me.recall("boiler", "--kind", "document")[0]
    assert [hit["id"] for hit in me.json("review")] == ["guess1"]
    rows = me.json("agenda", "--from", "2027-03-20", "--to", "2027-03-31")
    assert [row["due"] for row in rows] == ["2027-03-22T08:00:00+00:00", "2027-03-29T08:00:00+00:00"]
    for path in (path.relative_to(TESTS / "format-1") for path in (TESTS / "format-1").rglob("*") if path.is_file()):
        stored, now = ((top / path).read_bytes().splitlines() for top in (TESTS / "format-1", me.vault))
        changed = [json.loads(new) for old, new in zip(stored, now, strict=True) if old != new]
        assert all(record.get("text") == "" or record["arguments"] == "{}" for record in changed)  # what was forgotten
    me.chat("/resume 2026-10-02", "I am at the hardware store")
    request = str(provider.requests["chat"][0]["messages"])
    assert all(words in request for words in ("Be brief.", "peanuts", "Ana does.", "Pretzel", "wood glue"))
    assert "Biscuit" not in request
    assert "clinic" not in request


def test_an_installed_wheel_has_its_prompts_and_sample(home, monkeypatch):
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", home / "site"]
    subprocess.run([sys.executable, "-m", "pip", *install, TESTS.parent], check=True)
    monkeypatch.chdir(home)
    monkeypatch.setenv("PYTHONPATH", str(home / "site"))
    where = subprocess.check_output([sys.executable, "-c", "import elroy_like; print(elroy_like.__file__)"], text=True)
    assert where.startswith(str(home / "site"))
    me = Person(home / "vault")
    me.spawn("init", "--sample")
    assert "keeps bees" in me.spawn("ask", "Who keeps bees?", "--json").out
