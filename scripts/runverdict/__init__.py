"""The installed command: runs a skill's script, or copies skills into a project."""
