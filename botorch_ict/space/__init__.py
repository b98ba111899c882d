"""Variables, constraints, their encoding as tensors, and projected ascent."""
