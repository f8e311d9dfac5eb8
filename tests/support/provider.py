"""An OpenAI-compatible server on loopback. Its answers are scripted by prompt name, never by wording."""

import json
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files

from elroy_like import prompts


@dataclass
class Call:
    name: str
    arguments: dict | str
    more: dict = field(default_factory=dict)  # a provider's own fields


@dataclass
class Extra:
    """An event that opens the stream, as it is."""

    event: dict


@dataclass
class Status:
    code: int
    message: str = "refused"
    headers: dict = field(default_factory=dict)


@dataclass
class Cut:
    """The reply ends after this text: the connection is `dropped`, the stream `closed`, or it is at its `length`."""

    text: str
    how: str = "dropped"


@dataclass
class Slow:
    """A pause before each piece of the answer."""

    seconds: float
    answer: object = "OK."


def material(request):
    return json.loads(request["messages"][-1]["content"])


def to_learn_from(request):
    """The texts of the messages that a request to learn is about."""
    return [each["text"] for each in material(request)["messages"] if each.get("learn")]


def compared(request):
    """The pairs of a request to reconcile: their numbers, the newer text and the older."""
    asked = material(request)
    notes = {int(n): note["text"] if isinstance(note, dict) else note for n, note in asked["notes"].items()}
    pairs = [(each["newer"], older) for each in asked["compare"] for older in each["older"]]
    return [({"newer": newer, "older": older}, notes[newer], notes[older]) for newer, older in pairs]


def questions(request):
    """Those of a request for verdicts, each with its number `n` and its `text`."""
    return material(request)["questions"]


def keep_all(request):
    return {"yes": [question["n"] for question in questions(request)]}


def verdicts(yes=(), unsure=()):
    """A judge that says so of each question that holds one of these texts, and No of the rest."""

    def having(texts, request):
        return [each["n"] for each in questions(request) if any(words in each["text"] for words in texts)]

    return lambda request: {"yes": having(yes, request), "unsure": having(unsure, request)}


def sent(request):
    """All that a request says, as one text."""
    return json.dumps(request["messages"], ensure_ascii=False)


class Provider:
    """An answer is a text, a dict (sent as JSON), a Call or a list of them, a Status, Cut or Slow, or a function of
    the request that gives one of those."""

    def __init__(self):
        self.requests = defaultdict(list)
        self.defaults = {"chat": "OK.", "filter": keep_all, "summary": "They talked.", "reconcile": self._relations}
        self.defaults |= dict.fromkeys(("requested", "order"), keep_all)
        self.defaults |= dict.fromkeys(("claim", "instruction", "belongs"), verdicts())
        self.defaults["keep_out"] = lambda request: {"keep_out": self._reading(request["messages"][-1]["content"])}
        self._readings, self._rules = {}, []
        self.listing = Status(404)  # the answer to GET /v1/models: a Status, a Slow, or anything to send as JSON
        self.fetched = []  # the path of each GET
        self.keys = set()  # every key that came with a request
        self._queues = defaultdict(deque)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self._server.handle_error = lambda *_: None  # a client that hangs up
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def queue(self, prompt, *answers):
        self._queues[prompt].extend(answers)

    def keeps_out(self, readings):
        """From now on a message that holds one of these texts is read as that text's value says."""
        self._readings = readings

    def relates(self, relation, newer="", older="", rest=""):
        """From now on, a newer note that holds the one text has this relation to an older one that holds the other."""
        self._rules.insert(0, (newer, older, {"relation": relation, "rest": rest}))

    def _reading(self, message):
        return next((value for words, value in self._readings.items() if words in message), "nothing")

    def _relations(self, request):
        found = []
        for numbers, newer, older in compared(request):
            answers = [answer for one, other, answer in self._rules if one in newer and other in older]
            found += [numbers | answer for answer in answers[:1]]
        return {"pairs": found}

    def _with_readings(self, request, answer):
        users = [each for each in material(request)["messages"] if each["from"] != "assistant"]
        readings = [{"n": each["n"], "what": self._reading(each["text"])} for each in users]
        kept_out = [each for each in readings if each["what"] != "nothing"]
        return answer | {"memories": answer.get("memories", []), "keep_out": kept_out} if kept_out else answer

    def count(self):
        return sum(map(len, self.requests.values()))

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        names = [path.name.removesuffix(".md") for path in files(prompts).iterdir() if path.name.endswith(".md")]
        system = request["system"][0]["text"] if "system" in request else request["messages"][0]["content"]
        name = next(name for name in names if system.startswith(prompts.instructions(name)))
        self.requests[name].append(request)
        answer = self._queues[name].popleft() if self._queues[name] else self.defaults.get(name, {})
        answer = answer(request) if callable(answer) else answer
        return self._with_readings(request, answer) if name == "learn" and isinstance(answer, dict) else answer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self._note_key()
        self.server.provider.fetched.append(self.path)
        answer = self.server.provider.listing
        if isinstance(answer, Slow):
            time.sleep(answer.seconds)
            answer = answer.answer
        if isinstance(answer, Status):
            return self._json(answer.code, {"error": {"message": answer.message}}, answer.headers)
        return self._json(200, answer)

    def _note_key(self):
        if key := self.headers["Authorization"] or self.headers["x-api-key"]:
            self.server.provider.keys.add(key.removeprefix("Bearer "))

    def do_POST(self):
        self._note_key()
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.provider.answer(request)
        pause, answer = (answer.seconds, answer.answer) if isinstance(answer, Slow) else (0, answer)
        time.sleep(pause)
        if isinstance(answer, Status):
            return self._json(answer.code, {"error": {"message": answer.message, "type": "error"}}, answer.headers)
        answer = json.dumps(answer, ensure_ascii=False) if isinstance(answer, dict) else answer
        if request.get("stream"):
            return self._stream(answer, pause)
        message = {"role": "assistant", "content": answer.text if isinstance(answer, Cut) else answer}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        return self._json(200, {"id": "c", "object": "chat.completion", "choices": [choice], "usage": usage})

    def _json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        for name, value in {"Content-Length": str(len(data)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, answer, pause):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        parts = answer if isinstance(answer, list) else [answer]
        for extra in (part for part in parts if isinstance(part, Extra)):
            self._chunk(f"data: {json.dumps({'id': 'c', **extra.event})}\n\n")
        parts = [part for part in parts if not isinstance(part, Extra)]
        calls = [part for part in parts if isinstance(part, Call)]
        words = "".join(part.text if isinstance(part, Cut) else part for part in parts if not isinstance(part, Call))
        step = max(5, len(words) // (40 if pause else 6))
        for start in range(0, len(words), step):
            self._delta({"role": "assistant", "content": words[start : start + step]})
            time.sleep(pause)
        if isinstance(answer, Cut) and answer.how != "length":
            self.close_connection = True
            if answer.how == "closed":
                self._chunk("")
            return
        for index, call in enumerate(calls):
            arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
            entry = {"index": index, "id": f"call_{time.monotonic_ns()}", "type": "function", **call.more}
            self._delta(
                {
                    "role": "assistant",
                    "tool_calls": [{**entry, "function": {"name": call.name, "arguments": arguments}}],
                }
            )
        self._delta({}, "length" if isinstance(answer, Cut) else "tool_calls" if calls else "stop")
        self._chunk("data: [DONE]\n\n")
        self._chunk("")

    def _delta(self, delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        event = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "scripted", "choices": [choice]}
        self._chunk(f"data: {json.dumps(event)}\n\n")

    def _chunk(self, content):
        data = content.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.flush()
