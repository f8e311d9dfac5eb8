"""A conversation's records are read leniently, and written back without loss."""

import json

import pytest

from elroy_like.vault import records


@pytest.mark.parametrize(
    "stored",
    [
        {"type": "message", "id": "m1", "at": "2026-03-04", "role": "user", "text": "Zoë", "mood": {"calm": [1]}},
        {"type": "mark", "messages": ["m1"], "stated": ["abc@123"], "weight": 0.5},
        {"type": "from a later release", "id": 7, "steps": [None, True]},
    ],
)
def test_a_round_trip_keeps_unknown_fields_and_types(stored):
    record = records.parse(json.dumps(stored), 1)
    assert json.loads(records.encode([record])) == stored


def test_fields_of_the_wrong_type_read_as_empty():
    stored = {"type": "tool", "ids": "abc", "refs": [1, "abc@123"], "passages": {"abc": [1]}, "parts": [], "opened": 3}
    record = records.parse(json.dumps(stored), 1)
    assert record.ids == []
    assert record.refs == ["abc@123"]
    assert record.passages == {}
    assert record.parts == {}
    assert record.opened is None
    assert records.parse('{"type": "agenda", "decisions": "two"}', 1).decisions == 0


def test_a_bare_message_is_the_users_and_is_named_by_its_line():
    record = records.parse('{"text": "Hello."}', 4)
    assert (record.id, record.role, record.at) == ("line4", "user", None)


@pytest.mark.parametrize("line", ['{"text": "Hel', "[1]", '{"text": 5}', '{"type": 5}'])
def test_a_line_that_is_not_a_whole_record_gives_none(line):
    assert records.parse(line, 1) is None
