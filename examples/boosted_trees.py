"""A user's estimator. Anything with `fit(X, y)` and `predict(X)` will do."""

from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import HistGradientBoostingRegressor


class BoostedTrees(RegressorMixin, BaseEstimator):
    def __init__(self, rounds=30, leaves=4):
        self.rounds = rounds
        self.leaves = leaves

    def fit(self, X, y):
        self.model_ = HistGradientBoostingRegressor(
            learning_rate=0.3,
            max_iter=self.rounds,
            max_leaf_nodes=self.leaves,
            early_stopping=False,
            random_state=0,
        ).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)
