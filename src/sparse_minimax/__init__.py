"""ReLU networks against linear estimators on sparse classes (Hayakawa and Suzuki, 2019)."""
