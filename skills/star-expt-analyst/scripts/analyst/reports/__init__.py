"""Writing reports, and checking written ones against their sources."""
