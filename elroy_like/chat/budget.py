"""How many tokens a window takes."""

import json

from elroy_like import text
from elroy_like.chat import toolbox
from elroy_like.chat.window import Window, size


def used(window: Window) -> int:
    return sum(breakdown(window).values())


def breakdown(window: Window) -> dict[str, int]:
    """Tokens, by what fills the window."""
    schemas = [tool.schema for tool in toolbox.offered(window)]
    opening, plain = size(window.opening()), size(window.opening(()))
    profile = text.count_tokens(window.profile_text()) - 1
    whole = size(window.messages())
    said = min(whole - opening, sum(text.count_tokens(message.text) for message in window.said()))
    return {
        "instructions": plain - profile,
        # The estimate is for prose: a tokenizer joins JSON's punctuation, and takes four characters at a time.
        "tools": len(json.dumps(schemas)) * 2 // 7 if schemas else 0,
        "profile": profile,
        "summaries": opening - plain,
        "messages": said,
        "recalled and tool results": whole - opening - said,
    }
