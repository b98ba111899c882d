"""Finding a batch: continuous and discrete search, and selection."""
