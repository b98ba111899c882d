"""Cost-aware acquisition functions, for any BoTorch model."""
