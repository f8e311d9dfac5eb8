"""When the chat learns."""

import threading
from contextlib import closing

import pytest

from elroy_like.memory.learn import run
from elroy_like.ui.repl import background
from elroy_like.ui.shell import Shell


@pytest.mark.parametrize(
    ("window", "long_pause", "expected"),
    [(100_000, 1000, [8, 16]), (100_000, 0, range(1, 18)), (4096, 1000, range(1, 18))],
    ids=["in stretches", "after a long pause", "small model"],
)
def test_after_which_messages_the_chat_learns(me, monkeypatch, window, long_pause, expected):
    sent, learned_after, round_is_over = [], set(), threading.Semaphore(0)
    monkeypatch.setattr(background, "_IDLE_SECONDS", 0)
    monkeypatch.setattr(background, "_TICK_SECONDS", 0.01)
    monkeypatch.setattr(background, "_LONG_IDLE_SECONDS", long_pause)
    for job in ("_watch", "_ring", "_compact", "_warm"):
        monkeypatch.setattr(background.Background, job, lambda self: None)
    monkeypatch.setattr(background.Background, "_catch_up", lambda self: round_is_over.release())
    monkeypatch.setattr(run, "learn", lambda space: learned_after.add(len(sent)) or run.Learned())
    with closing(Shell()) as shell:
        monkeypatch.setattr(type(shell.space.models.fast), "window", window, raising=False)
        monkeypatch.setattr(shell.space.models.fast, "window", window)
        chat = background.Background(shell)
        chat.start()
        try:
            for _ in range(18):
                with chat.idle():
                    assert round_is_over.acquire(timeout=60)
                sent.append("a message")
        finally:
            chat.stop()
    assert sorted(learned_after - {0}) == list(expected)
