"""The public Python API, and the examples in its page of the docs."""

import doctest
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from elroy_like import Assistant, ElroyError

PAGE = Path(__file__).parent.parent / "docs" / "python.md"


def test_the_examples_in_the_docs_run(provider):
    provider.queue("chat", "Ana does.")
    examples = doctest.DocTestParser().get_doctest(PAGE.read_text().replace("\n```", "\n\n"), {}, PAGE.name, None, 0)
    result = doctest.DocTestRunner().run(examples)
    assert result.attempted > 15
    assert not result.failed


def test_two_vaults_in_one_process_share_nothing(tmp_path):
    with Assistant(tmp_path / "ana") as ana, Assistant(tmp_path / "bea") as bea:
        bees = ana.remember("I keep bees.")
        ana.remind("Feed the bees")
        bea.remember("I play the cello.")
        assert [hit.text for hit in ana.recall("hobby", kinds=["memory"])] == ["I keep bees."]
        assert [hit.text for hit in bea.recall("bees")] == ["I play the cello."]
        assert bea.agenda() == []
        with pytest.raises(ElroyError, match="Nothing has the id"):
            bea.forget(bees.id)
        ana.close()
        assert len(bea.recall("cello")) == 1


def test_times_can_be_given_as_objects(tmp_path):
    with Assistant(tmp_path / "vault") as assistant:
        moments = [date(2030, 4, 1), datetime(2030, 4, 2, 9, 30, 0, 250, UTC)]
        for moment in moments:
            assistant.remind("Tax", at=moment)
        listed = assistant.agenda(date(2030, 4, 1), datetime(2030, 4, 2))
        assert [item.due for item in listed] == [moments[0], moments[1].replace(microsecond=0)]
