"""`python -m runverdict`."""

from runverdict.command import entry

entry()
