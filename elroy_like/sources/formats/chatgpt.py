"""A conversation of a ChatGPT export."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from elroy_like.sources.formats.json_lists import as_dict, as_str, as_time, kept_branch
from elroy_like.sources.incoming import Chat, ChatMessage, Incoming, Skipped

_REASONING = ("thoughts", "reasoning_recap")
# The web page draws citations and widgets from marks in private-use characters.
_WIDGET = re.compile("\ue200([^\ue200\ue201]*)\ue201|[\ue203\ue204\ue206]|【[\\d:]+†[^【】\n]*】")


def recognises(item: dict[str, Any]) -> bool:
    return "mapping" in item


def read(item: dict[str, Any]) -> Iterator[Incoming]:
    title = as_str(item.get("title"))
    nodes = {key: as_dict(node) for key, node in as_dict(item["mapping"]).items()}
    source_id = as_str(item.get("conversation_id")) or as_str(item.get("id"))
    source_id = source_id or f"{item.get('create_time')} {next(iter(nodes), '')} {title}"
    if item.get("is_do_not_remember"):
        yield Skipped(title or source_id, "it is marked as not to be remembered")
        return
    parents = {key: as_str(node.get("parent")) for key, node in nodes.items()}
    times = {key: as_time(as_dict(node.get("message")).get("create_time")) for key, node in nodes.items()}
    branch = kept_branch(parents, times, as_str(item.get("current_node")))
    left_out = Counter({"abandoned edits": sum(bool(nodes[key].get("message")) for key in nodes.keys() - branch)})
    messages = []
    at = as_time(item.get("create_time")) or as_time(item.get("update_time"))
    for key in branch:
        if not (message := as_dict(nodes[key].get("message"))):
            continue
        role = as_str(as_dict(message.get("author")).get("role")).lower()
        content = as_dict(message.get("content"))
        if (
            role not in ("user", "assistant")
            or message.get("recipient") not in (None, "all")
            or as_dict(message.get("metadata")).get("is_visually_hidden_from_conversation")
            or content.get("content_type") in _REASONING
        ):
            left_out["hidden, system and tool messages"] += 1
        elif words := _text(content, role):
            at = as_time(message.get("create_time")) or at
            messages.append(ChatMessage(key, role, words, at))
        else:
            left_out["messages without text"] += 1
    yield Chat("chatgpt", source_id, title, messages, +left_out)


def _text(content: dict[str, Any], role: str) -> str:
    """A message's text. A part is a string, or an object such as an image or, with `text`, words spoken aloud."""
    parts = content["parts"] if isinstance(content.get("parts"), list) else [content.get("text")]
    words = "\n\n".join(piece for part in parts if (piece := as_str(part) or as_str(as_dict(part).get("text"))))
    return _WIDGET.sub(_widget_text, words).strip() if role == "assistant" else words


def _widget_text(widget: re.Match[str]) -> str:
    """The words of an entity or a link, which are part of their sentence. A citation has none."""
    kind, _, rest = (widget[1] or "").partition("\ue202")
    if kind in ("entity", "product_entity"):
        try:
            return as_str(json.loads(rest)[1])
        except (ValueError, LookupError, TypeError):
            return rest
    return rest.partition("\ue202")[0] if kind in ("url", "link_title", "video") else ""
