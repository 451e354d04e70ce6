"""The ALBA paper's benchmark. See docs/experiment.md."""
