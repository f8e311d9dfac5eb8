"""How a conversation is put to its model: the style, the tools, and what they cost."""

import json
from collections.abc import Sequence

from elroy_like import text
from elroy_like.chat import toolbox
from elroy_like.chat.conversation import Conversation
from elroy_like.chat.tools import Tool
from elroy_like.chat.window import Style, Window, size
from elroy_like.models.chat import Judge

_MIN_TOKENS_FOR_TOOLS = 3500  # in less, their schemas would leave no room to talk


def style(conversation: Conversation) -> Style:
    """A model is taken to accept everything until it has refused it in this conversation."""
    models = conversation.space.models
    model = models.chat
    refused = {
        record.get("what") for record in conversation.transcript.of_type("refusal") if record.get("model") == model.name
    }
    has_tools = model.has_tools and "tools" not in refused and models.context_tokens >= _MIN_TOKENS_FOR_TOOLS
    return Style(has_tools, has_tools and model.takes_synthetic_calls and not refused, isinstance(model, Judge))


def window(conversation: Conversation) -> Window:
    return Window(conversation, style(conversation))


def tools(conversation: Conversation, chosen: Style) -> Sequence[Tool]:
    if not chosen.tools:
        return ()
    return toolbox.READING if conversation.private else (*toolbox.READING, *toolbox.WRITING)


def used(conversation: Conversation, built: Window) -> int:
    return sum(breakdown(conversation, built).values())


def breakdown(conversation: Conversation, built: Window) -> dict[str, int]:
    """Tokens, by what fills the window."""
    schemas = [tool.schema for tool in tools(conversation, built.style)]
    opening, plain = size(built.opening()), size(built.opening(()))
    profile = text.count_tokens(built.profile_text()) - 1
    whole = size(built.messages())
    said = min(whole - opening, sum(text.count_tokens(message.text) for message in built.said()))
    return {
        "instructions": plain - profile,
        # The estimate is for prose: a tokenizer joins JSON's punctuation, and takes four characters at a time.
        "tools": len(json.dumps(schemas)) * 2 // 7 if schemas else 0,
        "profile": profile,
        "summaries": opening - plain,
        "messages": said,
        "recalled and tool results": whole - opening - said,
    }
