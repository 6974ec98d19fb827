"""Numerical checks of the numbered results. Each public module offers `checks(seed)`."""
