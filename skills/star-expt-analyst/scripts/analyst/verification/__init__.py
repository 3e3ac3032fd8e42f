"""Checking a written report against its sources."""
