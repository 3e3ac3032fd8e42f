"""Dimension C: what the logs and curves say about how a run went."""
