"""Counting the browser helpers that an agent's ego-browser scripts call, without running them."""
