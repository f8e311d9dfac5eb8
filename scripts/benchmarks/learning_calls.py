"""What learning costs with a hosted model, and whether a strong model's correct proposals are stored as written.

A server on loopback replays the proposals of life.jsonl, one vault a conversation. No real model is asked. To measure
an earlier commit, put its checkout on PYTHONPATH.
Usage: python scripts/benchmarks/learning_calls.py DATA
"""

import json
import os
import sys
import threading
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from typing import Any

import bench
from learning_trial import trial

from elroy_like import prompts, text

Row = dict[str, Any]
_PROMPTS = [path.name.removesuffix(".md") for path in files(prompts).iterdir() if path.name.endswith(".md")]


class _Server(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.rows: list[Row] = []  # those of the conversation at hand
        self.calls: Counter[str] = Counter()
        self.tokens = 0

    def answer(self, prompt: str, material: str) -> object:
        if prompt == "learn":
            return {"memories": [row["proposal"] for row in self.rows], "keep_out": []}
        if prompt == "reconcile":
            asked = json.loads(material)
            notes = {int(n): note["text"] if isinstance(note, dict) else note for n, note in asked["notes"].items()}
            pairs = [(each["newer"], older) for each in asked["compare"] for older in each["older"]]
            ended = [(newer, older) for newer, older in pairs if self._ends(notes[newer], notes[older])]
            return {"pairs": [{"newer": new, "older": old, "relation": "ends", "rest": ""} for new, old in ended]}
        if '"questions"' in material:  # Earlier commits ask questions of Yes or No.
            questions = json.loads(material)["questions"]
            return {"yes": [each["n"] for each in questions if self._says_yes(prompt, each["text"].splitlines())]}
        return {}

    def _says_yes(self, prompt: str, lines: list[str]) -> bool:
        return prompt in ("worth", "support") or (prompt == "ends" and self._ends(lines[0], lines[1][len("Old: ") :]))

    def _ends(self, newer: str, older: str) -> bool:
        return any(row["proposal"]["text"] in newer and older in _replaced(row).get("text", "") for row in self.rows)


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def log_message(self, *_: object, **__: object) -> None:
        """Keep the requests off the screen."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        texts = [message["content"] for message in request["messages"]]
        prompt = next(name for name in _PROMPTS if texts[0].startswith(prompts.instructions(name)))
        content = json.dumps(self.server.answer(prompt, texts[-1]), ensure_ascii=False)
        self.server.calls[prompt] += 1
        self.server.tokens += sum(map(text.count_tokens, [*texts, json.dumps(request.get("response_format")), content]))
        choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"id": "c", "created": 1, "model": "scripted", "choices": [choice]}).encode())


def _replaced(row: Row) -> Row:
    """The known memory that a row's proposal ends, if any."""
    is_change = row["right"].get("old", "nothing superseded") != "nothing superseded"
    return next((note for note in row["known"] if is_change and note["id"] == row["proposal"].get("replaces")), {})


def _replay(rows: list[Row], tally: Counter[tuple[str, bool]]) -> None:
    known = {note["id"]: note for row in rows for note in row["known"]}
    with trial(None) as vault:
        for note in known.values():
            vault.remember(note["id"], note["text"], note["date"])
        day = max((note["date"] for note in known.values()), default="2026-09-28")
        vault.say("talk", rows[0]["messages"], at=f"{day}T23:00")
        vault.learn()
        live = [note.body for note in vault.notes("active")]
        for row in rows:
            if row["right"]["outcome"] != "review":
                tally["stored as written", is_stored := row["proposal"]["text"] in live] += 1
                if not is_stored:
                    print(f"  Not stored as written: {row['proposal']['text']}")
            if replaced := _replaced(row):
                tally["changes followed or asked about", vault.fate_of(replaced["id"]) != "kept"] += 1


def main(data: Path) -> None:
    conversations = defaultdict(list)
    for row in map(json.loads, (data / "cases" / "life.jsonl").read_text(encoding="utf-8").splitlines()):
        conversations[json.dumps(row["messages"])].append(row)
    tally: Counter[tuple[str, bool]] = Counter()
    with bench.scratch_home(), _Server() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/v1"
        os.environ.update(ELROY_LIKE_CHAT_MODEL="openai/scripted", ELROY_LIKE_API_BASE=address)
        for server.rows in conversations.values():
            _replay(server.rows, tally)
        server.shutdown()
    for label in sorted({label for label, _ in tally}):
        print(f"{label}: {tally[label, True]} of {tally[label, True] + tally[label, False]}")
    print(f"{len(conversations)} conversations: {server.calls.total()} calls, {server.tokens} tokens. {server.calls}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
