"""The checks of one run, and the verdict that follows from them."""
