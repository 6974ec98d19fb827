"""Checks of the paper's numbered results, each with a computed verdict."""
