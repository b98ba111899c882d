"""The batched ensemble, its training, co-teaching and reweighting, in plain PyTorch."""
