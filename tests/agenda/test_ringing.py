"""Reminders reach the desktop and the phone, once each."""

import json
import stat
from contextlib import closing

import pytest
from web import Web

from elroy_like import config
from elroy_like.agenda import ringing
from elroy_like.maintenance import timers
from elroy_like.ui.terminal import Terminal

DUE = "---\nid: a\ndue: 2027-01-20T09:00:00+00:00\n---\n# Water the <b>ferns</b>\n"


@pytest.fixture(autouse=True)
def at_nine(clock):
    clock("2027-01-20T09:00:30+00:00")


@pytest.fixture
def phone(me):
    with closing(Web()) as web:
        web.pages["/hush-hush"] = (200, {}, b"")
        me.run("config", "notify_url", f"json://{web.host}/hush-hush")
        yield web


def test_an_open_chat_does_not_silence_the_desktop(me, space, desktop):
    me.write("agenda/a.md", DUE)
    assert len(ringing.ring(space)) == 1
    assert me.json("due", "--notify") == []
    assert len(desktop()) == 1


def test_a_reminder_reaches_the_phone_once_as_it_was_written(me, phone, desktop):
    me.write("agenda/a.md", DUE)
    for _ in range(2):
        me.run("due", "--notify")
    [(_, body)] = phone.received
    assert json.loads(body)["message"] == desktop()[0] == "Reminder: Water the <b>ferns</b> (today 09:00) · a"


@pytest.mark.parametrize(
    "fault", [(500, {}, b""), (302, {"Location": "/elsewhere"}, b""), (200, {"Content-Length": "99"}, b"{")]
)
def test_a_failed_delivery_is_reported_and_tried_again_only_where_it_failed(me, phone, desktop, fault):
    me.write("agenda/a.md", DUE)
    phone.pages |= {"/hush-hush": fault, "/elsewhere": (200, {}, b"")}
    said = me.run("due", "--notify").err
    assert "could not be sent to notify_url" in said
    assert "hush" not in said
    phone.pages["/hush-hush"] = (200, {}, b"")
    for _ in range(2):
        me.run("due", "--notify")
    assert (len(phone.received), len(desktop())) == (2, 1)
    assert "notify_url" not in me.run("doctor", status=None).out


def test_the_phones_address_is_checked_and_kept_private(me, phone):
    assert "hush" not in me.run("config").out
    assert stat.S_IMODE(config.settings_path().stat().st_mode) == 0o600
    assert "Apprise URL" in me.run("config", "notify_url", "my phone", status=1).err


def test_where_nothing_can_ring_the_receipt_says_so(me):
    assert "will not ring unless" in me.run("remind", "Call", "--at", "tomorrow 9am").err
    assert "will not ring unless" not in me.run("remind", "Learn Dutch").err


@pytest.mark.parametrize(("answer", "installs"), [("", 1), ("n", 0)])
def test_the_first_timed_reminder_offers_the_timer_with_yes_as_the_default(me, monkeypatch, desktop, answer, installs):
    installed, questions = [], []
    monkeypatch.setattr(timers, "are_possible", lambda: True)
    monkeypatch.setattr(timers, "installed", lambda vault: installed)
    monkeypatch.setattr(
        timers, "install", lambda *_: installed.append(timers.Timer("reminders", "", "", "")) or installed
    )
    monkeypatch.setattr(Terminal, "is_interactive", True)
    monkeypatch.setattr(Terminal, "ask", lambda self, question, at_the_end: questions.append(question) or answer)
    said = [me.run("remind", "Call", "--at", "tomorrow 9am").err for _ in range(2)]
    assert (len(questions), len(installed)) == (1, installs)
    assert ["will not ring" in each for each in said] == [not installs] * 2
