"""The product in a pseudo-terminal, with an emulated screen to read."""

import os
import time

import pexpect
import pyte
from person import COMMAND


class Screen:
    def __init__(self, *arguments, columns=100, env=None):
        self._screen = pyte.Screen(columns, 60)
        self._stream = pyte.Stream(self._screen)
        environment = {**os.environ, "TERM": "xterm", **(env or {})}
        self.process = pexpect.spawn(
            COMMAND[0], [*COMMAND[1:], *arguments], env=environment, dimensions=(60, columns), encoding="utf-8"
        )
        self._screen.write_process_input = self.process.send  # it asks where the cursor is

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self._screen.display).rstrip()

    def type(self, keys):
        self.process.send(keys)

    def enter(self, line):
        self.until(lambda text: text.endswith("you>"))
        self.type(line)
        self.until(lambda text: not text.endswith("you>"))
        self.type("\r")

    def wait_for(self, words, seconds=120):
        self.until(lambda text: words in text, seconds)

    def until(self, is_there, seconds=120):
        deadline = time.monotonic() + seconds
        while not is_there(self.text):
            assert time.monotonic() < deadline, self.text
            try:
                self._stream.feed(self.process.read_nonblocking(65536, 0.05))
            except pexpect.TIMEOUT:
                continue
            except pexpect.EOF:
                assert is_there(self.text), self.text

    def leave(self):
        self.until(lambda text: text.endswith("you>"))
        for _ in range(30):  # a dumb terminal's prompt is printed a moment before it reads keys
            self.process.sendeof()
            if self.process.expect([pexpect.TIMEOUT, pexpect.EOF], timeout=2):
                break
        self.process.close()
        return self.process.exitstatus

    def close(self):
        self.process.ptyproc.delayafterterminate = 1  # On a busy machine, a killed process takes a moment to go.
        self.process.close(force=True)
