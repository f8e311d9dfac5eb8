"""How many tokens a window takes."""

from elroy_like import prompts, text
from elroy_like.chat.tools import toolbox
from elroy_like.chat.window import Window
from elroy_like.models import markup


def used(window: Window) -> int:
    return sum(breakdown(window).values())


def breakdown(window: Window) -> dict[str, int]:
    """Tokens, by what fills the window."""
    tools = [tool.spec for tool in toolbox.offered(window.is_private)]
    parts = (window.background(), window.background(with_summaries=False), window.profile_entries())
    background, without_summaries, profile = (text.count_tokens(markup.join_lines(lines)) - 1 for lines in parts)
    history = sum(map(window.space.models.chat.exchange_tokens, window.history()))
    messages = min(history, sum(text.count_tokens(message.text) for message in window.visible_messages()))
    return {
        "instructions": text.count_tokens(prompts.instructions("chat")) + without_summaries - profile,
        "tools": window.space.models.chat.tool_tokens(tools),
        "profile": profile,
        "summaries": background - without_summaries,
        "messages": messages,
        "recalled and tool results": history - messages,
    }
