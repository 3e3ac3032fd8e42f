"""The sweep-stats skill: what moved across a sweep of runs."""
