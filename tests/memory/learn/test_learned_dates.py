"""Dates in memories: a model says which words name a time, and code adds the date beside them."""

from datetime import date, datetime

import pytest
from learner import Learner, proposal

from elroy_like import config
from elroy_like.memory.learn import evidence
from elroy_like.models.learning import Proposal

NOW = datetime.fromisoformat("2025-03-12T10:00:00+01:00")  # a Wednesday


@pytest.mark.parametrize(
    ("field", "words", "written"),
    [
        ("past", "yesterday", "Yesterday (2025-03-11) I ran."),
        ("past", "the day before yesterday", "The lease is from the day before yesterday (2025-03-10)."),
        ("past", "on Friday", "I signed it on Friday (2025-03-07)."),
        ("past", "last Wednesday", "We met last Wednesday (2025-03-05)."),
        ("past", "twenty days ago", "I started twenty days ago (2025-02-20)."),
        ("past", "gestern", "Ich habe gestern (2025-03-11) gekündigt."),
        ("past", "last June", "We moved last June (2024-06)."),
        ("past", "last week", "We moved last week (2025-03-03 – 2025-03-09)."),
        ("past", "three years ago", "I quit three years ago (2022)."),
        ("past", "昨天", "我昨天 (2025-03-11)签了合同。"),
        ("due", "on Friday", "I have an appointment on Friday (2025-03-14)."),
        ("due", "next month", "I start next month (2025-04)."),
        ("due", "tomorrow", "Tomorrow's (2025-03-13) exam is oral."),
        ("past", "at Easter", "I dread her visit at Easter."),
        ("past", "on the 15th", "I will miss choir on the 15th."),
        ("past", "on the 10th", "I signed it on the 10th (2025-03-10)."),
        ("past", "at Christmas", "She came at Christmas (2024-12-25)."),
        ("past", "in 2009", "We moved in 2009."),
        ("past", "a while back", "We met a while back."),
        ("past", "", "My favourite song is Yesterday, and my dentist is Dr Hoy."),
    ],
)
def test_a_date_is_added_beside_the_words_and_changes_none(field, words, written):
    head, _, tail = written.partition(" (")
    said = head + tail.partition(")")[2]
    assert evidence.with_dates(Proposal(said, **{field: words}), NOW).text == written


@pytest.mark.parametrize(
    ("until", "expires"),
    [
        ("", None),
        ("until January", date(2026, 1, 31)),
        ("until the 20th", date(2025, 3, 20)),
        ("for two weeks", date(2025, 3, 26)),
        ("until further notice", None),
    ],
)
def test_a_note_expires_only_on_a_day_that_the_model_names(until, expires):
    assert evidence.with_dates(Proposal(f"No climbing {until}", until=until), NOW).expires == expires


@pytest.mark.parametrize("at", ["2025-12-24T21:40:00-07:00", "2025-12-25T04:40:00Z", "2025-12-24T21:40:00"])
def test_today_is_the_user_s_day_when_they_said_it(me, space, provider, at):
    space.models.settings = config.load(vault=space.vault.root, timezone="America/Denver")
    offered = proposal("I baked stollen today.", "baked stollen today", past="today")
    [note] = Learner(me, space, provider).hear("baked stollen today", offered, at=at).notes
    assert (note.body, str(note.day)) == ("I baked stollen today (2025-12-24).", "2025-12-24")
