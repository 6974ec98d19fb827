"""Figures, LaTeX tables and number macros, made from result files alone."""
