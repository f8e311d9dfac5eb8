"""A coding agent's side of the hooks."""

import json
import subprocess


def repository(home, name, origin=None):
    place = home / "code" / name
    subprocess.run(["git", "init", "--quiet", place], check=True)
    if origin:
        subprocess.run(["git", "-C", place, "remote", "add", "origin", origin], check=True)
    return place


def said(me):
    return [m["text"] for row in me.json("conversations") for m in me.json("show", row["id"])["messages"]]


class Session:
    def __init__(self, me, folder, name, *flags):
        self.me, self.folder, self.name, self.flags = me, folder, name, flags

    def event(self, name, **fields):
        common = {"session_id": self.name, "cwd": str(self.folder), "transcript_path": None}
        return json.dumps({**common, "hook_event_name": name, **fields})

    def send(self, name, **fields):
        """The context that the hook gives, or an empty string."""
        result = self.me.run("hook", *self.flags, stdin=self.event(name, **fields))
        assert result.err == ""
        if not result.out:
            return ""
        [(key, answer)] = json.loads(result.out).items()
        assert key == "hookSpecificOutput"
        assert answer.keys() == {"hookEventName", "additionalContext"}
        assert answer["hookEventName"] == name
        return answer["additionalContext"]

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def turn(self, prompt, reply="OK."):
        context = self.send("UserPromptSubmit", prompt=prompt)
        assert self.send("Stop", last_assistant_message=reply, stop_hook_active=False) == ""
        return context
