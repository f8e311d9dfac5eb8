"""The `hook` command's input and output. Whatever happens, it ends in time and prints a context or nothing."""

import json
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from elroy_like.agents import faults, hook
from elroy_like.errors import ElroyError

_SECONDS = 8  # `connect` has the agent wait for ten.
_MOST_BYTES = 100_000_000


class _LateError(BaseException):
    """No `except Exception` on the way may swallow it."""


def run(arguments: Sequence[str], vault: Path | None = None) -> None:
    """Flags that it does not know are passed over, since an error status would block the user's prompt."""
    for before, word in zip(["", *arguments], arguments, strict=False):
        vault = Path(word.removeprefix("--vault=")) if before == "--vault" or word.startswith("--vault=") else vault
    try:
        with _deadline():
            event = hook.read_event(sys.stdin.buffer.read(_MOST_BYTES))
            context = hook.handle(event, vault, logs="--recall-only" not in arguments)
    except (_LateError, KeyboardInterrupt):
        faults.record(
            ElroyError(f"It was stopped, or took over {_SECONDS} s. If that goes on, run: elroy-like reindex")
        )
    except Exception as error:
        faults.record(error)
    else:
        answer = {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}
        with suppress(OSError, ValueError, AttributeError):  # The agent has stopped listening.
            sys.stdout.write(json.dumps(answer) + "\n" if context else "")
            sys.stdout.flush()


@contextmanager
def _deadline() -> Iterator[None]:
    def stop(number: int, frame: object) -> None:
        raise _LateError

    before = {number: signal.signal(number, stop) for number in (signal.SIGALRM, signal.SIGTERM)}
    signal.alarm(_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        for number, handler in before.items():
            signal.signal(number, handler)
