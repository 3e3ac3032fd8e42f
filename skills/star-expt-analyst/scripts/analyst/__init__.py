"""Did this run meet its plan, and can it be trusted?"""

SKILL = "star-expt-analyst"
