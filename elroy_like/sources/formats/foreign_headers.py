"""Taking over another tool's header: every line is kept, and none gains a meaning that its writer did not give it."""

import json
import re
from dataclasses import dataclass
from typing import Any

from elroy_like.times import dates
from elroy_like.vault import header
from elroy_like.vault.fields import RESERVED

_ENTRY = re.compile(r"^(?=[^\s#\-\]}])", re.MULTILINE)
_KEY = re.compile(r"""(["']?)([^:\n]+?)\1[ \t]*:""")
_SAME_MEANING = {"title", "type", "cues", "due", "superseded_by"}


@dataclass(frozen=True)
class Adopted:
    """Another tool's file, with a header that is safe to store."""

    lines: str  # valid YAML
    fields: dict[str, Any]  # what those lines say
    body: str

    def get(self, key: str) -> str:
        return value.strip() if isinstance(value := self.fields.get(key), str) else ""


def adopt(content: str) -> Adopted:
    """Split off the header. A field that would hide the note, enter the profile or clash becomes `original_<name>`."""
    parts = header.split(content)
    if parts.source is None:
        return Adopted("", {}, content)
    for repair in (False, True):
        lines = "".join(_entry(entry, repair) for entry in _ENTRY.split(parts.source))
        # With a line of ours in front, as it will stand in the note.
        result = header.split(f"---\nid: x\n{lines}---\n")
        if result.source is not None and not result.problem and result.fields.pop("id") == "x":
            return Adopted(lines, result.fields, parts.body)
    return Adopted("", {}, f"{parts.body.rstrip()}\n\n```yaml\n{parts.source}```\n")


def _entry(entry: str, repair: bool) -> str:
    if not (match := _KEY.match(entry)):
        return entry
    key, rest = match[2], entry[match.end() :]
    alone = header.split(f"---\n{entry}---\n")
    if repair and (alone.problem or alone.source is None):  # such as `title: Trip: Oslo`, or a template's {{date}}
        rest = f" {json.dumps(rest.strip(), ensure_ascii=False)}\n"
        entry = f"{match[0]}{rest}"
        alone = header.split(f"---\n{entry}---\n")
    return entry if _may_stay(key.lower(), alone.fields.get(key.lower())) else f"original_{key}:{rest}"


def _may_stay(key: str, value: Any) -> bool:
    if key == "status":
        return str(value).strip("[]' ").lower() not in ("pending", "archived")
    if key in ("created_at", "updated_at", "valid_until"):
        try:
            return bool(dates.parse(str(value)))
        except ValueError:
            return False
    return key in _SAME_MEANING or key not in RESERVED
