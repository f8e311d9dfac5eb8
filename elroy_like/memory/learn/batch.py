"""What happens to one batch of the user's messages: select, propose, check, place, store and record."""

from collections.abc import Sequence
from contextlib import suppress

from elroy_like.memory.checks.guard import ForgottenError
from elroy_like.memory.learn import evidence, excerpts, proposals
from elroy_like.memory.learn.excerpts import Excerpt
from elroy_like.memory.learn.outcomes import Outcome, Result
from elroy_like.memory.learn.saving import Writer
from elroy_like.memory.learn.selection import Selector, known_memories
from elroy_like.memory.learn.state import RunState
from elroy_like.vault.transcripts import Message


def learn_from(run: RunState, selector: Selector, writer: Writer, batch: Sequence[Message], window: int) -> None:
    """Turn these messages into memories. `window` is how many tokens the model may be given."""
    # Select the messages that are worth reading, and not private.
    targets, outcomes = selector.select(batch)
    if not targets:
        writer.record(outcomes)
        return

    # The model proposes memories, with the conversation and the related memories before it.
    excerpt = Excerpt(selector.readable(), targets, window, selector.carried_out)
    known = known_memories(run, excerpt)
    proposed, excerpt = proposals.propose(run.judges, excerpt, known, selector.surely_holds_fact(targets))

    # Check each against what the user said. What the chat has put on the agenda or a list needs no memory.
    facts, dropped = evidence.check(run.judges, proposed, excerpt, known)
    facts = evidence.with_projects(run.judges, facts)
    on_agenda = [fact for fact in facts if evidence.is_on_agenda(writer.transcript, fact)]
    outcomes += [*dropped, *(Outcome(fact.message.local_id, Result.ON_AGENDA) for fact in on_agenda)]

    # Place each fact among the memories (is it known, is it new, does it end others?), and store it.
    for fact in (fact for fact in facts if fact not in on_agenda):
        placement = run.planner.place(fact, excerpts.said_at(run.space, writer.transcript, fact.message))
        with suppress(ForgottenError):
            writer.store(fact, placement)
            outcomes.append(Outcome(fact.message.local_id, placement.result, placement.note.id))

    # Record what came of every message, so that it is not read again and `why` can tell.
    without_outcome = {message.local_id for message in targets} - {outcome.message for outcome in outcomes}
    writer.record([*outcomes, *(Outcome(local_id, Result.NOTHING) for local_id in sorted(without_outcome))])
