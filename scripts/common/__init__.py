"""Code that two or more skills share. The source is scripts/common in the runverdict repository."""
