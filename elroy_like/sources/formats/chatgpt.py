"""A conversation of a ChatGPT export."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from elroy_like.sources.formats.json_lists import kept_branch, moment, table, words
from elroy_like.sources.incoming import Arrival, Said, Skipped, Talk

_REASONING = ("thoughts", "reasoning_recap")
# The web page draws citations and widgets from marks in private-use characters.
_WIDGET = re.compile("\ue200([^\ue200\ue201]*)\ue201|[\ue203\ue204\ue206]|【[\\d:]+†[^【】\n]*】")


def recognises(item: dict[str, Any]) -> bool:
    return "mapping" in item


def read(item: dict[str, Any]) -> Iterator[Arrival]:
    title = words(item.get("title"))
    nodes = {key: table(node) for key, node in table(item["mapping"]).items()}
    source_id = words(item.get("conversation_id")) or words(item.get("id"))
    source_id = source_id or f"{item.get('create_time')} {next(iter(nodes), '')} {title}"
    if item.get("is_do_not_remember"):
        yield Skipped(title or source_id, "it is marked as not to be remembered")
        return
    parents = {key: words(node.get("parent")) for key, node in nodes.items()}
    times = {key: moment(table(node.get("message")).get("create_time")) for key, node in nodes.items()}
    branch = kept_branch(parents, times, words(item.get("current_node")))
    left_out = Counter({"abandoned edits": sum(bool(nodes[key].get("message")) for key in nodes.keys() - branch)})
    messages = []
    at = moment(item.get("create_time")) or moment(item.get("update_time"))
    for key in branch:
        if not (message := table(nodes[key].get("message"))):
            continue
        role = words(table(message.get("author")).get("role")).lower()
        content = table(message.get("content"))
        if (
            role not in ("user", "assistant")
            or message.get("recipient") not in (None, "all")
            or table(message.get("metadata")).get("is_visually_hidden_from_conversation")
            or content.get("content_type") in _REASONING
        ):
            left_out["hidden, system and tool messages"] += 1
        elif said := _text(content, role):
            at = moment(message.get("create_time")) or at
            messages.append(Said(key, role, said, at))
        else:
            left_out["messages without text"] += 1
    yield Talk("chatgpt", source_id, title, messages, +left_out)


def _text(content: dict[str, Any], role: str) -> str:
    """A part is a string, or an object such as an image or, with `text`, what was spoken in voice mode."""
    parts = content["parts"] if isinstance(content.get("parts"), list) else [content.get("text")]
    said = "\n\n".join(piece for part in parts if (piece := words(part) or words(table(part).get("text"))))
    return _WIDGET.sub(_shown, said).strip() if role == "assistant" else said


def _shown(widget: re.Match[str]) -> str:
    """An entity or a link is part of its sentence, and a citation is not."""
    kind, _, rest = (widget[1] or "").partition("\ue202")
    if kind in ("entity", "product_entity"):
        try:
            return words(json.loads(rest)[1])
        except (ValueError, LookupError, TypeError):
            return rest
    return rest.partition("\ue202")[0] if kind in ("url", "link_title", "video") else ""
