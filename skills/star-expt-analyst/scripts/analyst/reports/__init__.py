"""An analysis as Markdown, and saved in its run."""
