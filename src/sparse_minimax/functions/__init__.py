"""Functions on the unit cube, and the L2 distance between them."""
