"""`python -m elroy_like`."""

from elroy_like.ui.cli import main

main()
