"""`ICTModel`, its posterior and its fit, and cost models."""
