"""Tasks, oracles, baselines and the runner."""
