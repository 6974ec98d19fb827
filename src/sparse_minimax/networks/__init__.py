"""ReLU networks N(L, S, D, B) of Def 5.1, and the constructions of Section 5."""
