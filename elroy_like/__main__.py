"""The program's entry point."""

import gc
import os
import sys
from itertools import pairwise


def main() -> None:
    """Run the command. `hook` runs before each of an agent's prompts, so it skips the command line's libraries."""
    gc.set_threshold(500_000)  # At the default, a quarter of the heavy imports' time goes on finding no garbage.
    arguments = sys.argv[1:]
    pairs = pairwise(["", *arguments])
    command = next((word for before, word in pairs if before != "--vault" and not word.startswith("-")), None)
    if command == "hook" and "--help" not in arguments:
        from elroy_like.ui import hook

        hook.run(arguments)
        os._exit(0)  # Nothing that fails on the way out may reach the agent as a status.
    from elroy_like.ui import cli

    cli.main()


if __name__ == "__main__":
    main()
