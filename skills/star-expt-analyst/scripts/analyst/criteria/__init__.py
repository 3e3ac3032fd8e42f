"""Dimension D: criteria, from their file to their scores."""
