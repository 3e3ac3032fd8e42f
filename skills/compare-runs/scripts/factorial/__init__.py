"""Factor effects and divergence in a retort experiment."""
