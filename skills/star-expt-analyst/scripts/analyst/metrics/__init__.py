"""Every number on disk, with its source."""
