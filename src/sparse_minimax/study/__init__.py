"""The simulation: sampling, tuning, scoring and summaries."""
