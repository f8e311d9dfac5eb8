"""What the kill script runs on: a scratch vault, commands in forks, the checks after a kill, and a model."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from elroy_like import prompts
from elroy_like.ui import cli
from elroy_like.vault import notes
from elroy_like.vault.git.repository import Git

Work = Callable[[], object]
_FIRST_FACT = "Ana keeps bees."
_PATIENCE_SECONDS = 600  # the first run may download the embedder


class Fault(Exception):
    """The product lost something, or did not recover."""


def expect(holds: object, what: str) -> None:
    if not holds:
        raise Fault(what)


class Rig:
    """One vault, and one fault: a signal after a delay, or a disk with so many bytes of room. Or neither."""

    def __init__(
        self, folder: Path, number: signal.Signals, delay: float | None, whole_group: bool, room: int | None = None
    ) -> None:
        self.folder = folder
        self.vault = folder / "vault"
        self.facts: set[str] = set()  # acknowledged
        self.was_killed = False
        self.seconds = 0.0
        self._room = room
        self._signal, self._delay, self._whole_group = number, delay, whole_group

    def __enter__(self) -> Self:
        self.folder.mkdir()
        first = self.folder.with_name("first-vault")  # copying it is quicker than making another
        if first.exists():
            shutil.copytree(first, self.vault)
        else:
            cli.command_group()
            self.run("remember", _FIRST_FACT)
            shutil.copytree(self.vault, first)
        self.facts.add(_FIRST_FACT)
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def run(self, *arguments: str) -> str:
        return self.call(self.command(*arguments), arguments[0])

    def call(self, work: Work, name: str) -> str:
        status, out, errors = self._fork(work, None)
        expect(status == 0, f"{name} ended with {status}: {errors[-600:]}")
        return out

    def command(self, *arguments: str, vault: Path | None = None) -> Work:
        def work() -> None:
            sys.argv = ["elroy-like", "--vault", str(vault or self.vault), *arguments]
            cli.main()

        return work

    def kill(self, work: Work) -> str:
        """Returns what it had printed by then."""
        if self._room is not None:
            return self._run_out_of_room(work, self._room)
        started = time.monotonic()
        status, out, errors = self._fork(work, self._delay)
        self.was_killed = status in (-self._signal, 128 + self._signal)
        self.seconds = time.monotonic() - started
        expect(self.was_killed or status == 0, f"it ended with {status}: {errors[-600:]}")
        return out

    def _run_out_of_room(self, work: Work, room: int) -> str:
        with (self.folder / "ballast").open("wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(self.folder).free - room)
        started = time.monotonic()
        status, out, errors = self._fork(work, None)
        self.seconds = time.monotonic() - started
        (self.folder / "ballast").unlink()
        self.was_killed = "disk space" in errors
        expect(status == 0 or (status == 1 and self.was_killed), f"it ended with {status}: {errors[-600:]}")
        return out

    def remember(self, words: str) -> dict[str, str]:
        saved: dict[str, str] = json.loads(self.run("remember", words, "--json"))
        self.facts.add(words)
        return saved

    def write(self, path: str, content: str) -> None:
        (self.vault / path).parent.mkdir(parents=True, exist_ok=True)
        (self.vault / path).write_text(content)

    def memories(self) -> list[str]:
        return [hit["text"] for hit in json.loads(self.run("list", "--json"))]

    def git(self, *arguments: str) -> bytes:
        done = subprocess.run(["git", "-C", self.vault, *arguments], capture_output=True)
        expect(done.returncode == 0, f"git {arguments[0]}: {(done.stdout + done.stderr)[-600:]!r}")
        return done.stdout

    def check(self) -> list[str]:
        """Straight after the kill, while git may still be at work. Returns the live memories."""
        self.remember(f"This was written after a kill, at {time.monotonic_ns()}.")
        deadline = time.monotonic() + 30
        while busy := Git(self.vault).busy():
            expect(time.monotonic() < deadline, busy)
        live = self.memories()
        expect(self.facts <= set(live), f"lost: {self.facts - set(live)}")
        for path in self.vault.glob("memories/**/*.md"):
            note = notes.parse(str(path.relative_to(self.vault)), path.read_bytes(), date.min)
            expect(not note.problem and note.body.endswith("."), f"{note.path} is not whole")
        self.git("fsck", "--full", "--strict")
        while locks := [path for path in self.folder.rglob("*.lock") if ".elroy" not in path.parts]:
            expect(time.monotonic() < deadline, f"git's locks were left behind: {locks}")
            time.sleep(0.05)
        return live

    def _fork(self, work: Work, delay: float | None) -> tuple[int, str, str]:
        outputs = [Path.home() / name for name in ("out", "errors")]
        for path in outputs:
            path.unlink(missing_ok=True)
            path.touch()
        sys.stdout.flush()
        if not (child := os.fork()):
            os._exit(_as_child(work, outputs))
        with suppress(OSError):
            os.setpgid(child, child)
        deadline = time.monotonic() + (_PATIENCE_SECONDS if delay is None else delay)
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            if time.monotonic() >= deadline:
                is_due = delay is not None  # or else it hangs
                (os.killpg if self._whole_group else os.kill)(child, self._signal if is_due else signal.SIGKILL)
                delay, deadline = None, time.monotonic() + 60
            time.sleep(0.0005 if delay else 0.003)
        return os.waitstatus_to_exitcode(ended[1]), *(path.read_text() for path in outputs)  # type: ignore[return-value]


def _as_child(work: Work, outputs: list[Path]) -> int:
    try:
        os.setpgid(0, 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for descriptor, path in enumerate(outputs, 1):
            os.dup2(os.open(path, os.O_WRONLY), descriptor)
        work()
    except SystemExit as ending:
        return int(ending.code or 0)
    except BaseException:
        traceback.print_exc()
        return 70
    finally:
        with suppress(BaseException):
            sys.stdout.flush()
    return 0


@contextmanager
def serve_model() -> Iterator[str]:
    """An OpenAI-compatible address on loopback. It has a process of its own, since threads and forks do not mix."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Model) as server:
        if not (child := os.fork()):
            sys.stderr = open(os.devnull, "w")  # noqa: SIM115 (its clients are killed, and it would say so)
            try:
                server.serve_forever()
            finally:
                os._exit(0)
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


class _Model(BaseHTTPRequestHandler):
    """It learns each of the user's messages word for word, and has nothing else to say."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        system, last = (request["messages"][n]["content"] for n in (0, -1))
        answer: dict[str, Any] = {"yes": []}
        if system.startswith(prompts.instructions("learn")):
            said = [message["text"] for message in json.loads(last)["messages"] if message.get("learn")]
            answer = {"memories": [{"text": words, "quote": words} for words in said]}
        elif system.startswith(prompts.instructions("reconcile")):
            answer = {"pairs": []}
        is_stream = request.get("stream")
        message = {"role": "assistant", "content": "Noted." if is_stream else json.dumps(answer)}
        choice = {"index": 0, "delta" if is_stream else "message": message, "finish_reason": "stop"}
        body = json.dumps({"id": "c", "created": 1, "model": "scripted", "choices": [choice]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if is_stream else body).encode())
