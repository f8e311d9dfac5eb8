"""Messages that open with "remember that", "remind me to" or "forget", or their Chinese forms, need no chat model.

This only saves time. A message that is in any doubt is left to the model.
"""

import re
from dataclasses import replace

from elroy_like import text
from elroy_like.agenda import reminder_requests
from elroy_like.chat.steps.state import TurnState
from elroy_like.chat.tools import agenda, forget, memory
from elroy_like.chat.tools.tool import Outcome, ToolContext, failure
from elroy_like.chat.window import Window
from elroy_like.errors import ElroyError, explain
from elroy_like.memory.checks import privacy
from elroy_like.memory.checks.judges import Judges

_REMEMBER = re.compile(
    r"\s*(?:(?:please,? )?remember that[:,]?\s|(?:请你?|帮我)*记住(?![了没])[：:，,\s]*)"
    r"\s*(?P<fact>.*?[^?？吗么\s])(?:,? (?:please|thanks)\W*)?\s*",
    re.IGNORECASE | re.DOTALL,
)
_FORGET = re.compile(
    r"\s*(?:please,? )?forget "
    r"(?:(?:what|everything|all|anything)(?: that)?(?: (?:i|we|you)\b[\w'’ ]{0,30}?)? about |about |that )?"
    r"(?P<english>[^,;\n]+?)(?:,? please)?\W*"
    r"|\s*(?:请|帮我)*(?:(?:忘掉|忘记)(?!了)(?P<chinese>[^，\n]+?)|把(?P<fronted>[^，\n]+?)(?:忘掉|忘了|忘记))吧?\W*",
    re.IGNORECASE,
)


def carry_out(turn: TurnState, window: Window) -> Outcome | None:
    """Do what the turn's message asks, if it has one of these openings. Otherwise return None."""
    if window.is_private or turn.has_outside_text:
        return None
    context = turn.tool_context(window)
    try:
        return _act(context)
    except ElroyError as error:
        return replace(failure(error), report=explain(error))


def _act(context: ToolContext) -> Outcome | None:
    message = context.message.text
    if request := reminder_requests.from_message(message, context.space.now()):
        return agenda.add_agenda_item(context, request.what, request.at, on_topic=request.cue)
    if words := dictated(message):
        return memory.remember_as_dictated(context, words)
    if privacy.is_only_a_wish(Judges(context.space), message):  # It is carried out after the turn.
        return Outcome("", report=context.in_language("All right.", "好的。"))
    if (match := _FORGET.fullmatch(message)) and len(text.sentences(message)) == 1:
        about = match["english"] or match["chinese"] or match["fronted"]
        if forget.subject_of(about):  # A bare "forget it" is only a manner of speaking.
            return forget.forget(context, about)
    return None


def dictated(message: str) -> str | None:
    """The words after "remember that". A question or a second sentence may be no part of the fact."""
    match = _REMEMBER.fullmatch(message) if len(text.sentences(message)) == 1 else None
    return match["fact"] if match and len(text.words(match["fact"])) > 1 and text.terms(match["fact"]) else None
