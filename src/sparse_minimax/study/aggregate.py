"""The aggregation stage: from losses to worst-case risks, exponents and paired ratios."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sparse_minimax.arrays import Floats
from sparse_minimax.files import Paths, Settings, read_json, write_table
from sparse_minimax.study.slopes import exponent, interval, log_risk_resamples

COLUMNS = {
    "risk": "experiment estimator n risk se replicates probe",
    "probes": "experiment estimator n probe risk se replicates excess excess_se",
    "probe_rates": "experiment estimator probe exponent low high",
    "bounds": "experiment n bound value",
    "rates": "experiment estimator exponent low high exponent_log low_log high_log exponent_upper "
    "predicted",
    "ratios": "experiment estimator rival n ratio ratio_low ratio_high slope low high",
    "tuning": "experiment estimator n tuned at_edge pilots",
    "estimators": "experiment estimator label linear network all_probes place best given tuned",
    "experiments": "experiment title section kind symbol parameters design nonlinear linear "
    "linear_lower_exponent minimax_lower_exponent",
}


@dataclass(eq=False)
class Run:
    """One estimator on one experiment: its settings, and the results of its jobs by n."""

    settings: Settings
    sizes: dict[int, Settings]
    linear: bool
    network: bool
    seed: int

    @property
    def key(self) -> Settings:
        return {name: self.settings[name] for name in ("experiment", "estimator")}

    def worst(self, n: int) -> str:
        """Chosen on pilots. Without them it is the largest mean, which is biased upward."""
        losses = self.sizes[n]["losses"]
        return self.sizes[n]["worst"] or max(losses, key=lambda probe: np.mean(losses[probe]))

    @property
    def merit(self) -> tuple[bool, int, float]:
        """Lowest first: the risk among the runs that reach the largest n. Runs on all probes come
        before the others, whose risk is no worst case."""
        n = max(self.sizes)
        return bool(self.settings["probes"]), -n, self.log_risks[n][0]

    @cached_property
    def log_risks(self) -> dict[int, Floats]:
        return {
            n: log_risk_resamples(size["losses"][self.worst(n)], self.seed, n)
            for n, size in self.sizes.items()
        }


def mean_and_error(values: list[float]) -> tuple[float, float]:
    return float(np.mean(values)), float(np.std(values, ddof=1) / np.sqrt(len(values)))


def size_rows(run: Run) -> Iterator[tuple[str, Settings]]:
    for n, size in run.sizes.items():
        for probe, losses in size["losses"].items():
            risk, se = mean_and_error(losses)
            row = {"n": n, "probe": probe, "risk": risk, "se": se, "replicates": len(losses)}
            if probe == run.settings["compare_on"]:
                row["excess"], row["excess_se"] = mean_and_error(size["excess"])
            yield "probes", row
            if probe == run.worst(n):
                yield "risk", row
        grids = run.settings["tune"]
        at_edge = any(
            len(grids[name]) > 2 and value in (grids[name][0], grids[name][-1])
            for name, value in size["tuned"].items()
        )
        tuned = json.dumps(size["tuned"])
        yield (
            "tuning",
            {"n": n, "tuned": tuned, "at_edge": at_edge, "pilots": run.settings["pilots"]},
        )


def rate_row(run: Run, exponents: Settings) -> Settings:
    sizes, curves = np.array(list(run.log_risks)), np.array(list(run.log_risks.values()))
    upper = slice(len(sizes) // 2, None)
    row = dict(zip(("exponent", "low", "high"), interval(exponent(sizes, curves)), strict=True))
    against_log = interval(exponent(sizes / np.log(sizes), curves))
    row |= dict(zip(("exponent_log", "low_log", "high_log"), against_log, strict=True))
    predicted = run.settings["predicted"]
    if predicted == "class":
        predicted = exponents["linear" if run.linear else "nonlinear"]
    return row | {
        "exponent_upper": exponent(sizes[upper], curves[upper, 0]),
        "predicted": predicted,
    }


def probe_rate_rows(run: Run) -> Iterator[tuple[str, Settings]]:
    """The exponent at each single probe that was scored at every n."""
    scored = [size["losses"] for size in run.sizes.values()]
    for probe in scored[0]:
        if run.settings["score_all"] and all(probe in losses for losses in scored):
            curves = [
                log_risk_resamples(size["losses"][probe], run.seed, n)
                for n, size in run.sizes.items()
            ]
            estimate, low, high = interval(exponent(list(run.sizes), curves))
            yield "probe_rates", {"probe": probe, "exponent": estimate, "low": low, "high": high}


def ratio_row(run: Run, rival: Run, sizes: list[int]) -> Settings:
    """The rival's risk over the run's: its value at the largest n, and its growth in n."""
    log_ratios = np.array([rival.log_risks[n] - run.log_risks[n] for n in sizes])
    values = [*np.exp(interval(log_ratios[-1])), *interval(-exponent(sizes, log_ratios))]
    row = dict(zip(COLUMNS["ratios"].split()[4:], values, strict=True))
    return row | {"rival": rival.settings["estimator"], "n": sizes[-1]}


def experiment_rows(
    about: Settings, targets: Settings, runs: list[Run]
) -> Iterator[tuple[str, Settings]]:
    sizes = {int(n): size["bounds"] for n, size in targets["sizes"].items()}
    row = about | targets["exponents"] | {name: targets[name] for name in ("symbol", "design")}
    for bound in next(iter(sizes.values())):
        values = [bounds[bound] for bounds in sizes.values()]
        if min(values) > 0:
            row[f"{bound}_exponent"] = exponent(list(sizes), np.log(values))
        for n, value in zip(sizes, values, strict=True):
            yield "bounds", {"n": n, "bound": bound, "value": value}
    row["kind"] = targets["import"].rpartition(".")[2]
    yield "experiments", row | {"parameters": json.dumps(targets["parameters"])}

    ranked = sorted(runs, key=lambda run: run.merit)
    champions = {
        "linear": next((run for run in ranked if run.linear), None),
        "nonlinear": next((run for run in ranked if not run.linear), None),
        "network": next((run for run in ranked if run.network), None),
        "other": next((run for run in ranked if not run.linear and not run.network), None),
    }
    rival = champions["linear"]
    for run in runs:
        described = {
            "label": run.settings["label"],
            "linear": run.linear,
            "network": run.network,
            "all_probes": not run.settings["probes"],
            "place": ranked.index(run) + 1,
            "best": " ".join(kind for kind, champion in champions.items() if champion is run),
            "given": " ".join(run.settings["given"].values()),
            "tuned": " ".join(run.settings["tune"]),
        }
        rows = [("estimators", described), ("rates", rate_row(run, targets["exponents"]))]
        rows += [*size_rows(run), *probe_rate_rows(run)]
        if rival and not run.linear and (shared := [n for n in run.sizes if n in rival.sizes]):
            rows.append(("ratios", ratio_row(run, rival, shared)))
        yield from ((table, run.key | row) for table, row in rows)


def read_run(settings: Settings, inputs: Paths, seed: int) -> Run:
    shards = [read_json(inputs[name]) for name in settings["shards"]]
    sizes: dict[int, Settings] = {}
    for n, part in (item for shard in shards for item in shard["sizes"].items()):
        size = sizes.setdefault(int(n), part)
        if size is not part:  # further replicates
            size["excess"] += part["excess"]
            for probe, losses in part["losses"].items():
                size["losses"][probe] += losses
    linear = all(shard["linear"] for shard in shards)
    return Run(settings, dict(sorted(sizes.items())), linear, shards[0]["network"], seed)


def run(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    tables: dict[str, list[Settings]] = {name: [] for name in COLUMNS}
    for about in settings["experiments"]:
        targets = read_json(inputs[about["targets"]])
        runs = [read_run(run, inputs, targets["seed"]) for run in about["runs"]]
        for table, row in experiment_rows(about, targets, runs):
            tables[table].append({"experiment": about["experiment"]} | row)
    for name, rows in tables.items():
        table = pd.DataFrame(rows, columns=COLUMNS[name].split())
        write_table(outputs[name], table.map(_plain))


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.ndarray) else value
