"""The result tables, as the figures and the LaTeX tables look them up."""

from typing import Any

import pandas as pd

from sparse_minimax.files import Paths, read_table


class Results:
    def __init__(self, inputs: Paths) -> None:
        self.tables = {name: read_table(p) for name, p in inputs.items() if p.suffix == ".csv"}
        key = ["experiment", "estimator"]
        gains = self.tables["ratios"].rename(columns={"low": "slope_low", "high": "slope_high"})
        runs = self.tables["estimators"].merge(self.tables["rates"], on=key)
        self.tables["runs"] = runs.merge(gains, on=key, how="left")
        self.experiments: list[Any] = list(self.tables["experiments"].itertuples())

    def rows(self, table: str, **equal: Any) -> pd.DataFrame:
        frame = self.tables[table]
        for column, value in equal.items():
            frame = frame[frame[column] == value]
        return frame

    def runs(self, experiment: str) -> list[Any]:
        """Each estimator of the experiment, with its rates and its gain on the best linear one."""
        return list(self.rows("runs", experiment=experiment).itertuples())

    def best(self, experiment: str, kind: str) -> Any:
        return next((run for run in self.runs(experiment) if kind in str(run.best).split()), None)

    def of(self, run: Any, table: str = "risk") -> pd.DataFrame:
        return self.rows(table, experiment=run.experiment, estimator=run.estimator)

    def bound(self, experiment: str, name: str) -> pd.Series:
        rows = self.rows("bounds", experiment=experiment, bound=name)
        return rows[rows.value > 0].set_index("n").value
