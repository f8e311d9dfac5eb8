"""`--debug`, and faults of the program's own."""

import subprocess
import sys

from provider import Status

KEY = "sk-" + "x7Kq" * 10
FAULTY = """
import sys
from elroy_like import __main__
from elroy_like.memory import store
store.live = lambda space, *more: {}[space.catalogue.notes()[0].body]
__main__.main()
"""


def test_it_shows_requests_timings_and_tracebacks_and_no_key_or_note(me, provider):
    me.remember("Ana keeps bees.")
    provider.queue("chat", Status(401))
    result = me.spawn("--debug", "ask", "Who keeps bees?", status=1, env={"OPENAI_API_KEY": KEY})
    lines = [line for line in result.err.splitlines() if not line.startswith("recalled")]
    assert any(line.startswith("debug") and "ms  Asking the openai provider: chat." in line for line in lines)
    assert "Traceback" in result.err
    assert KEY not in result.err
    assert "bees" not in "\n".join(lines)


def test_a_fault_is_one_line_and_with_debug_a_traceback_without_the_note(me):
    me.remember("Ana keeps bees.")
    plain, debugged = (
        subprocess.run([sys.executable, "-c", FAULTY, *flags, "list"], capture_output=True, text=True)
        for flags in ([], ["--debug"])
    )
    assert plain.returncode == 1
    assert len(plain.stderr.splitlines()) == 1
    assert "--debug" in plain.stderr
    assert "in list_memories" in debugged.stderr
    assert "bees" not in debugged.stderr


def test_windows_is_pointed_to_wsl():
    script = "import sys; sys.platform = 'win32'; import elroy_like.__main__"
    assert "WSL" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
