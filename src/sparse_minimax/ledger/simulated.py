"""The claims that rest on the simulation. The tolerances were fixed before any run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from sparse_minimax.files import Paths, read_table
from sparse_minimax.ledger.claim import Claim, holds_if
from sparse_minimax.names import slug

EXPONENT_TOLERANCE = 0.07
FALSE_ALARM = 1e-3
FEWEST_REPLICATES = 10
FEWEST_DOUBLINGS = 6
LINEAR_NAMES = ("krr", "nw", "projection")
NONLINEAR_NAMES = ("erm", "grown", "adam", "shared", "threshold")

_TOO_LITTLE = "too few sizes or replicates"

# For each class: the results on linear estimators, on all estimators, and on networks.
_RESULTS = {
    "Steps": ("Cor 3.14", "Thm 4.2", "Cor 5.5"),
    "BoundedVariation": ("Thm 3.13", "Remark 3.15", "Remark 3.15"),
    "SparseWavelets": ("Thm 4.14", "Thm 4.9", "Thm 5.7"),
    "SparseSequences": ("Thm 4.14", "Thm 4.9", "Thm 5.7"),
    "AffineHaar": ("Remark 5.10", "Remark 4.17", "Cor 5.9"),
    **dict.fromkeys(
        ("AffineAtoms", "BumpCopies", "HalfPlanes", "Corners"), ("Table 1", "Thm 4.2", "Thm 5.4")
    ),
}


@dataclass
class Evidence:
    """The rows of one experiment; `runs` joins its estimators with their rates."""

    about: Any
    runs: pd.DataFrame
    risk: pd.DataFrame
    bounds: pd.DataFrame
    ratios: pd.DataFrame
    probes: pd.DataFrame

    def best(self, kind: str) -> Any:
        """The best of its kind, among the estimators that theory gives the class's rate."""
        runs = self.runs.sort_values("place")
        of_kind = {"linear": runs.linear, "nonlinear": ~runs.linear, "network": runs.network}[kind]
        optimal = getattr(self.about, "linear" if kind == "linear" else "nonlinear")
        covered = np.isclose(runs.predicted, optimal, atol=1e-4)
        return next(runs[of_kind & covered].itertuples(), None)

    def has_enough(self, *runs: Any, doublings: int = FEWEST_DOUBLINGS) -> bool:
        curves = [self.risk[self.risk.estimator == run.estimator] for run in runs]
        return all(
            curve.replicates.min() >= FEWEST_REPLICATES
            and curve.n.max() >= 2**doublings * curve.n.min()
            and (doublings == 0 or len(curve) >= 4)
            for curve in curves
        )

    def claim(self, text: str, part: int, criterion: str, verdict: str, evidence: str) -> Claim:
        result = _RESULTS.get(self.about.kind, ("Table 1",) * 3)[part]
        return Claim(f"{self.about.experiment}: {text}", result, criterion, verdict, evidence)


def _allowance(rows: pd.DataFrame) -> Any:
    """Sampling error on the log scale, so wide that no row of the set should exceed it."""
    return stdtrit(rows.replicates - 1, 1 - FALSE_ALARM / len(rows)) * rows.se / rows.risk


def above_bound(evidence: Evidence, bound: str, linear_only: bool) -> Claim | None:
    runs = evidence.runs[evidence.runs.all_probes & (evidence.runs.linear | (not linear_only))]
    rows = evidence.risk[evidence.risk.estimator.isin(runs.estimator)]
    rows = rows.merge(evidence.bounds[evidence.bounds.bound == bound], on="n")
    rows = rows[rows.value > 0]
    if rows.empty:
        return None
    ratio = rows.risk / rows.value
    verdict = holds_if((np.log(ratio) >= -_allowance(rows)).all())
    return evidence.claim(
        f"no {'linear ' * linear_only}estimator beats the lower bound",
        0 if linear_only else 1,
        "risk / bound >= 1, up to sampling error",
        verdict if evidence.has_enough(*runs.itertuples(), doublings=0) else "inconclusive",
        f"least ratio {ratio.min():.3g} in {len(rows)} rows",
    )


def rate(evidence: Evidence, kind: str) -> Claim | None:
    """A miss is inconclusive if finite n explains it: the lower bound bends the same way over
    these sizes, or a power of log n between 0 and 1 closes the gap."""
    run = evidence.best(kind)
    if run is None or (
        kind == "network" and run.Index == getattr(evidence.best("nonlinear"), "Index", None)
    ):
        return None
    predicted = run.predicted
    linear = kind == "linear"
    measured = run.exponent if linear else run.exponent_log
    bound = getattr(evidence.about, f"{'linear' if linear else 'minimax'}_lower_exponent")
    low, high = (run.low, run.high) if linear else (run.low, run.high_log)
    reach = [min(predicted, bound), max(predicted, bound)]
    if not evidence.has_enough(run):
        verdict = "inconclusive"
    elif abs(measured - predicted) <= EXPONENT_TOLERANCE:
        verdict = "holds"
    else:
        explained = low - EXPONENT_TOLERANCE <= reach[1] and reach[0] <= high + EXPONENT_TOLERANCE
        verdict = "inconclusive" if explained else "fails"
    scales = f"{run.exponent:.2f}" + ("" if linear else f", against n/log n {measured:.2f}")
    return evidence.claim(
        f"the best {kind} exponent is {predicted:.2f}",
        0 if linear else 2,
        f"within {EXPONENT_TOLERANCE}" + ("" if linear else ", against n/log n"),
        verdict,
        f"{run.estimator}: {scales}; bound {bound:.2f}"
        if evidence.has_enough(run)
        else _TOO_LITTLE,
    )


def separation(evidence: Evidence) -> Claim | None:
    """The paired ratio of risks must grow with n. One logarithm may hide a small gap."""
    run, rival = evidence.best("network"), evidence.best("linear")
    gap = evidence.about.nonlinear - evidence.about.linear
    if run is None or rival is None or not gap > 1e-4:
        return None
    for row in evidence.ratios[evidence.ratios.estimator == run.estimator].itertuples():
        hidden = 1 / np.log(evidence.risk.n).mean()
        verdict = "holds" if row.low > 0 else "fails" if row.high < gap - hidden else "inconclusive"
        growth = f"slope {row.slope:.2f} [{row.low:.2f}, {row.high:.2f}]"
        return evidence.claim(
            "a network gains polynomially on the best linear estimator",
            2,
            "95% interval of the risk ratio's slope above 0",
            verdict if evidence.has_enough(run, rival) else "inconclusive",
            f"{run.estimator}: {growth}" if evidence.has_enough(run, rival) else _TOO_LITTLE,
        )
    return None


def convexity(evidence: Evidence) -> Claim | None:
    run = evidence.best("linear")
    rows = evidence.probes[evidence.probes.estimator == (run and run.estimator)]
    single = rows[rows.probe.str.startswith("jump-")].groupby("n").risk.max().rename("single")
    rows = rows[rows.probe.str.startswith("mixture-")].merge(single, on="n")
    if rows.empty:
        return None
    ratio = rows.risk / rows.single
    verdict = holds_if((np.log(ratio) <= _allowance(rows)).all())
    return Claim(
        f"{evidence.about.experiment}: no mixture is harder for a linear estimator than one step",
        "Thm 3.3",
        "risk ratio <= 1, up to sampling error",
        verdict if evidence.has_enough(run, doublings=0) else "inconclusive",
        f"largest ratio {ratio.max():.2f} in {len(rows)} rows",
    )


def labels(estimators: pd.DataFrame) -> Claim:
    names = estimators.estimator.str.split("-").str[0]
    wrong = estimators[
        (names.isin(LINEAR_NAMES) & ~estimators.linear)
        | (names.isin(NONLINEAR_NAMES) & estimators.linear)
    ]
    found = ", ".join(wrong.estimator.unique())
    return Claim(
        "the study's estimators are linear, or not, as their names say",
        "Def 3.1",
        "superposition test with the tuned parameters",
        holds_if(wrong.empty),
        f"mislabelled: {found}" if found else f"{estimators.linear.sum()} of {len(names)} linear",
    )


def simulated_claims(inputs: Paths) -> Iterator[tuple[str, Claim]]:
    """Each claim, with the key by which the report quotes its verdict."""
    estimators = read_table(inputs["estimators"])
    runs = estimators.merge(read_table(inputs["rates"]), on=["experiment", "estimator"])
    tables = [runs, *(read_table(inputs[name]) for name in ("risk", "bounds", "ratios", "probes"))]
    yield "labels", labels(estimators)
    for about in read_table(inputs["experiments"]).itertuples():
        evidence = Evidence(about, *(t[t.experiment == about.experiment] for t in tables))
        claims = {
            "linear-bound": above_bound(evidence, "linear_lower", linear_only=True),
            "minimax-bound": above_bound(evidence, "minimax_lower", linear_only=False),
            "linear-rate": rate(evidence, "linear"),
            "nonlinear-rate": rate(evidence, "nonlinear"),
            "network-rate": rate(evidence, "network"),
            "separation": separation(evidence),
            "convexity": convexity(evidence),
        }
        for name, claim in claims.items():
            if claim:
                yield f"{slug(about.experiment)}/{name}", claim
