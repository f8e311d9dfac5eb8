"""Commands that set up, check and repair a vault, its settings and its index."""

import shutil
from typing import Annotated

import typer

from elroy_like import config as settings
from elroy_like.errors import ElroyError, ModelError
from elroy_like.text.redaction import redact
from elroy_like.ui.command_groups import command
from elroy_like.ui.results import Aside, Block, Result, Table, plain
from elroy_like.ui.shell import Shell, Yes
from elroy_like.vault import sample as samples
from elroy_like.vault import writing

_STYLES = {"problem": "red", "repaired": "green", "note": "dim"}
_MIN_COLUMNS = 40


@command()
def init(
    shell: Shell, sample: Annotated[bool, typer.Option("--sample", help="Add a few fictional notes.")] = False
) -> Result:
    """Make a vault, the folder for your notes. The folder may hold notes already, and none is changed."""
    space = shell.make_vault()
    blocks: list[Block] = [writing.record_edits(space.vault)] if space.made else []
    if sample and (change := samples.plan(space.vault)).edits:
        blocks.append(space.apply(change))
    count, notices = len(space.catalogue.notes()), []
    if outside := space.vault.outside_notes():
        notices.append(
            f"Markdown files outside memories/, agenda/ and documents/ are not read: {len(outside)}. "
            "Move them into memories/, or bring them in with: elroy-like import PATH"
        )
    blocks.append(f"The vault is {space.vault.root}. Notes in it: {count}.")
    return Result({"vault": str(space.vault.root), "notes": count}, blocks, notices)


@command()
def config(
    shell: Shell,
    key: Annotated[str | None, typer.Argument(help="The setting to show or change.")] = None,
    value: Annotated[str | None, typer.Argument(help="Its new value.")] = None,
    unset: Annotated[bool, typer.Option("--unset", help="Reset the setting to its default.")] = False,
) -> Result:
    """Show the settings, or change one."""
    if key == "notify_url" and value and not unset:
        from elroy_like.agenda import ringing

        ringing.require_usable(value)
    if key and (unset or value is not None):
        settings.save(key, None if unset else value)
        shell.reload_settings()
    loaded = settings.load(vault=shell.vault)
    values = {name: getattr(loaded, name) for name in settings.KEYS} | {"vault": str(loaded.vault)}
    if loaded.notify_url:  # Any part of it may be its secret.
        values["notify_url"] = f"{loaded.notify_url.partition('://')[0]}://…"
    if key and key not in values:
        raise ElroyError(f"{key} is not a setting. The settings are: {', '.join(values)}.")
    if key in ("chat_model", "fast_model", "api_base") and value and loaded.api_base:
        _say_whom_the_address_leaves_out(shell, loaded)
    chosen = {name: current for name, current in values.items() if key in (None, name)}
    shown = {name: redact(current) if isinstance(current, str) else current for name, current in chosen.items()}
    if key:
        return Result(shown, [str(shown[key] or "")])
    rows = [(name, current or "") for name, current in shown.items()]
    return Result(shown, [Aside(str(settings.settings_path())), Table(rows)])


def _say_whom_the_address_leaves_out(shell: Shell, loaded: settings.Settings) -> None:
    from elroy_like.models.hosted.addresses import api_base_of

    for name in dict.fromkeys((loaded.chat_model, loaded.fast_or_chat_model)):
        try:
            if not settings.is_embedded(name) and not api_base_of(name, loaded):
                shell.terminal.notice(f"api_base was set for another model, so {name} uses its provider's address.")
        except ModelError as error:
            shell.terminal.notice(str(error))


@command(hidden=True)
def embed(shell: Shell) -> None:
    """Embed what a search left waiting, unless another process is doing that."""
    shell.space.vectors.finish_embedding()


@command()
def reindex(shell: Shell) -> Result:
    """Rebuild the search index from your files."""
    from elroy_like.vault.git.git_log import History

    space = shell.space
    space.vectors.use_chroma()
    embedded = space.vectors.rebuild()
    if space.catalogue.notes() or space.catalogue.conversations():
        _ = space.models.reranker  # A hook has no time to download it.
    History(space.vault).steps()  # so that the first `why` after a clone need not wait for it
    with space.catalogue.one_scan():
        space.catalogue.warn(space.catalogue.problems())
        notes, conversations = len(space.catalogue.notes()), len(space.catalogue.conversations())
    line = f"Indexed. Notes: {notes}, conversations: {conversations}, passages read anew: {embedded}."
    return Result({"notes": notes, "conversations": conversations, "embedded": embedded}, [line])


@command()
def doctor(
    shell: Shell,
    model: Annotated[bool, typer.Option("--model", help="Also test the chat model's replies, tools and JSON.")] = False,
    yes: Yes = False,
) -> Result:
    """Check the vault and the setup, and repair what is safe to repair."""
    from elroy_like.agents import faults
    from elroy_like.maintenance import doctor
    from elroy_like.maintenance.doctor import Diagnosis, examine

    terminal = shell.terminal
    found = examine(shell.vault, lambda question: yes or (terminal.is_interactive and terminal.confirm(question)))
    found += [Diagnosis("hook", "note", line) for line in faults.recent()]
    if model:
        found += doctor.examine_models(shell.space)
    if terminal.out.is_dumb_terminal:
        found.append(Diagnosis("terminal", "note", "TERM is dumb, so the chat has no colour, completion or redrawing."))
    if terminal.out.is_terminal and (width := shutil.get_terminal_size().columns) < _MIN_COLUMNS:
        found.append(Diagnosis("terminal", "note", f"The terminal is narrow: {width} columns. Lines wrap."))
    problems = sum(finding.state == "problem" for finding in found)
    blocks: list[Block] = [plain(f"{each.state.capitalize()}: {each.message}", _STYLES[each.state]) for each in found]
    if problems:
        step = "Follow the advice given for each, and run doctor again."
        return Result(found, blocks, failure=f"Problems left: {problems}. {step}")
    has_repaired = any(finding.state == "repaired" for finding in found)
    return Result(found, [*blocks, "No problems are left." if has_repaired else "No problems found."])
