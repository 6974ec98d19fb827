"""Pure formulas: rates, entropy bounds and risk bounds."""
