"""One event of a coding agent: logging what was said, and giving back what the agent should know."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs

from elroy_like import config, files
from elroy_like.agents import faults
from elroy_like.errors import ElroyError
from elroy_like.memory import audience, projects
from elroy_like.report import Reporter
from elroy_like.sources import agent_log
from elroy_like.vault import log_commits
from elroy_like.vault.transcripts import Message
from elroy_like.workspace import Workspace, open_own

RECALL_EVENTS = ("SessionStart", "UserPromptSubmit")  # The others only log.
EVENTS = (*RECALL_EVENTS, "Stop", "SessionEnd")
_LOCK_SECONDS = 3
_LAST_LOCK_SECONDS = 0.2  # The agent gives SessionEnd about a second.


@dataclass(frozen=True)
class HookEvent:
    name: str
    conversation: str = ""  # our id for the agent's session
    folder: str = ""
    words: str = ""  # the prompt or the reply
    is_blank_start: bool = False  # whether the agent has lost what it was given before


class _Silent(Reporter):
    """Drops notices. They are about damaged files and missing models, which `doctor` finds by itself."""

    def notice(self, text: str) -> None:
        pass


def flags_for(recall_only: bool, sees_all: bool) -> list[str]:
    """The `hook` command's flags for these choices."""
    return [flag for flag, is_set in (("--recall-only", recall_only), ("--all", sees_all)) if is_set]


def read_event(data: bytes) -> HookEvent:
    """Parse a hook's input. An event that we have no use for, or that is a subagent's, gets an empty name."""
    try:
        fields = {key: value for key, value in json.loads(files.decode(data)).items() if isinstance(value, str)}
    except (ValueError, AttributeError, RecursionError):
        raise ElroyError("Its input was not a JSON object. Set the hooks up again with: elroy-like connect") from None
    name = fields.get("hook_event_name", "")
    if name not in EVENTS or fields.get("agent_id"):
        return HookEvent("")
    return HookEvent(
        name,
        agent_log.conversation_id(fields["session_id"]) if fields.get("session_id") else "",
        fields.get("cwd", "").replace("\0", ""),
        fields.get("last_assistant_message" if name == "Stop" else "prompt", ""),
        fields.get("source") in ("clear", "compact"),
    )


def handle(event: HookEvent, vault: Path | None, logs: bool, sees_all: bool) -> str:
    """Log the event's words if `logs` is set, and return the context for the agent, which may be empty."""
    if not event.name:
        return ""
    settings = config.load(vault=vault)
    logs = logs and bool(event.conversation) and _is_recorded(settings, event)
    if event.name not in RECALL_EVENTS and not logs:
        return ""
    patience = _LAST_LOCK_SECONDS if event.name == "SessionEnd" else _LOCK_SECONDS
    with closing(open_own(settings, _Silent(), patience)) as space, space.catalogue.one_scan():
        if event.name == "SessionEnd":
            _commit(space, event.conversation)
            return ""
        if logs and agent_log.loses_its_middle(event.words):
            cause = f"It does not store {agent_log.MIDDLES}, and {event.conversation} had one."
            faults.record(ElroyError(f"{cause} To keep such a text, save it as a file and run: elroy-like ingest FILE"))
        event = replace(event, words=agent_log.cleaned(event.words))
        is_opening = event.name == "SessionStart" or not agent_log.path_of(space, event.conversation)
        project = projects.of_folder(event.folder) if event.folder else None
        logged = None
        if logs and event.words:  # Logging comes before any search, which may use up the time.
            with _recording_faults():
                logged = _log(space, event, projects.names_of(space, project, claims=False)[0] if project else None)
        if event.name not in RECALL_EVENTS:
            return ""
        if event.name == "UserPromptSubmit":
            space.models.load_encoders_ahead()
        names = projects.names_of(space, project, claims=is_opening) if project else []
        if not sees_all:
            audience.restrict(space, names)
        return _recall(space, event, names, logged)


def _is_recorded(settings: config.Settings, event: HookEvent) -> bool:
    """A conversation that has been in a folder that is left out stays unrecorded, wherever the agent goes next."""
    mark = platformdirs.user_state_path("elroy-like") / "unrecorded" / event.conversation
    if not projects.is_recorded(settings, event.folder):
        files.write_atomically(mark, b"")
    return not mark.exists()


def _log(space: Workspace, event: HookEvent, project: str | None) -> Message | None:
    if event.name != "Stop":
        return agent_log.log(space, event.conversation, "user", event.words, project)
    words = event.words
    forgotten = agent_log.forgotten_in_context(space, event.conversation)
    perhaps_cut = agent_log.given_before_a_forget(space, event.conversation)
    if forgotten or perhaps_cut:
        from elroy_like.agents import echoes

        words = echoes.without_the_forgotten(space, event.conversation, words, forgotten, perhaps_cut)
    return agent_log.log(space, event.conversation, "assistant", words, project) if words else None


def _commit(space: Workspace, conversation: str) -> None:
    """Commit the conversation, unless a message needs a model's reading. The nightly run commits what is left."""
    from elroy_like.forget import off_the_record

    space.models.may_download = False
    agent_log.catch_up(space)
    if path := agent_log.path_of(space, conversation):
        off_the_record.clear_the_harmless(space, path)
        log_commits.commit_once_a_day(space.vault, path)


def _recall(space: Workspace, event: HookEvent, names: Sequence[str], logged: Message | None) -> str:
    from elroy_like.agents import context

    path = logged.path if logged else agent_log.path_of(space, event.conversation)
    if event.name == "SessionStart":
        return context.at_the_start(space, event.conversation, path, names, event.is_blank_start)
    if not event.words:
        return ""
    words, record = context.for_prompt(space, event.conversation, path, event.words)
    if logged:
        with _recording_faults():
            agent_log.log_recall(space, logged, record)
    return words


@contextmanager
def _recording_faults() -> Iterator[None]:
    """Record a failure for `doctor` and go on: a vault that cannot be written can still be recalled from."""
    try:
        yield
    except (ElroyError, OSError) as error:
        faults.record(error)
