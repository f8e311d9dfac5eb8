"""What a person does with the product: commands, chats, files and git."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from elroy_like.ui import cli
from elroy_like.ui.shell import Shell

COMMAND = [sys.executable, "-m", "elroy_like"]


@dataclass
class Result:
    status: int
    out: str
    err: str


class Person:
    def __init__(self, vault: Path):
        self.vault = vault
        self.patience = 60  # seconds that a piped chat waits for a summary

    def with_a_vault(self):
        self.run("init")
        return self

    def run(self, *arguments, stdin="", status=0):
        """A command, in this process for speed. Its exit status is checked unless `status` is None."""
        out, err = io.StringIO(), io.StringIO()
        typed = io.TextIOWrapper(io.BytesIO(stdin.encode(errors="surrogateescape")), encoding="utf-8")
        # What a command prints must not depend on how fast the machine is.
        patient = mock.patch("elroy_like.ui.terminal.QUIET_SECONDS", float("inf"))
        unhurried = mock.patch("elroy_like.ui.repl.piped.MOMENT_SECONDS", self.patience)
        with redirect_stdout(out), redirect_stderr(err), mock.patch("sys.stdin", typed), patient, unhurried:
            shell = Shell()
            try:
                code = cli.run(shell, ["--vault", str(self.vault), *map(str, arguments)])
            finally:
                shell.close()
        result = Result(code, out.getvalue(), err.getvalue())
        assert status in (None, code), result
        return result

    def spawn(self, *arguments, stdin="", status=0, env=None, prefix=()):
        """A command, in a process of its own."""
        command = [*prefix, *COMMAND, "--vault", str(self.vault), *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env={**os.environ, **(env or {})})
        result = Result(done.returncode, done.stdout, done.stderr)
        assert status in (None, done.returncode), result
        return result

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").out)

    def chat(self, *lines, status=0):
        """One conversation, a turn a line."""
        return self.run(stdin="".join(line + "\n" for line in lines), status=status)

    def remember(self, words):
        return self.json("remember", words)

    def memories(self):
        return sorted(hit["text"] for hit in self.json("list"))

    def recall(self, query, *options):
        return [hit["text"] for hit in self.json("recall", query, *options)]

    def write(self, path, content):
        place = self.vault / path
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(content if isinstance(content, bytes) else content.encode())
        return place

    def read(self, path):
        return (self.vault / path).read_text()

    def replace(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def conversation(self, name, at, *texts):
        """A transcript in which the user and the assistant take turns."""
        records = [
            {"type": "message", "id": f"m{n}", "role": "user" if n % 2 else "assistant", "at": at, "text": said}
            for n, said in enumerate(texts, 1)
        ]
        lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        return self.write(f"conversations/{name}.jsonl", lines)

    def git(self, *arguments, check=True):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "core.quotepath=false"]
        command = ["git", "-C", str(self.vault), *identity, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=check).stdout.strip()

    def subjects(self):
        return self.git("log", "--format=%s").splitlines()
