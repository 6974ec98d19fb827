"""Every measured number and verdict word of the prose, under the key that \\val looks up."""

import json
import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from sparse_minimax.files import Settings
from sparse_minimax.names import slug
from sparse_minimax.report import latex
from sparse_minimax.report.results import Results

Numbers = Iterator[tuple[str, str]]

_VERDICT_WORDS = {
    "holds": "holds",
    "erratum": "needs an erratum",
    "inconclusive": "is inconclusive",
    "fails": "fails",
}
# The aims that were set before the experiments were run.
DEPTH_AIM = 0.85
SHARING_AIM, SHARING_N = 0.5, 2**12
BLOCKS_AIMS = {"blocks-3": 0.5, "blocks-1": 0.7}


def _aim(met: Any) -> str:
    return "met" if met else "missed"


def quotient(top: Any, bottom: Any) -> tuple[float, float]:
    """The ratio of two rows' risks, and a standard error that ignores their pairing."""
    ratio = top.risk / bottom.risk
    return ratio, ratio * math.hypot(top.se / top.risk, bottom.se / bottom.risk)


def times(ratio: float, se: float) -> str:
    """Such as "a factor 3.1 below"; a difference within two standard errors gets no direction."""
    if abs(ratio - 1) <= 2 * se:
        return "level with"
    factor, side = (ratio, "above") if ratio > 1 else (1 / ratio, "below")
    return f"a factor {latex.rounded(factor, factor * se / ratio)} {side}"


def _run_numbers(results: Results, run: Any) -> Numbers:
    risks = results.of(run).set_index("n")
    n, last = risks.index[-1], risks.iloc[-1]
    yield from {"label": latex.text(run.label), "n": f"${latex.size(n)}$"}.items()
    yield from {"risk": latex.measured(last.risk, last.se), "probe": latex.text(last.probe)}.items()
    if not math.isnan(run.exponent):
        yield "exponent", latex.with_interval(run.exponent, run.low, run.high)
        yield "exponent-log", latex.with_interval(run.exponent_log, run.low_log, run.high_log)
    if not math.isnan(run.slope):
        yield "gain-slope", latex.with_interval(run.slope, run.slope_low, run.slope_high)
    bound = results.bound(run.experiment, "linear_lower")
    if n in bound:
        yield "to-bound", times(last.risk / bound[n], last.se / bound[n])
        not_below = risks.index[risks.risk + 2 * risks.se >= bound.reindex(risks.index).fillna(0)]
        for crossing in risks.index[risks.index > max(not_below, default=0)][:1]:
            yield "crossing", f"${latex.size(crossing)}$"
    for other in results.runs(run.experiment):
        theirs = results.of(other).set_index("n")
        if other.estimator != run.estimator and len(
            shared := risks.index.intersection(theirs.index)
        ):
            name = slug(other.estimator)
            yield f"to/{name}", times(*quotient(risks.loc[shared[-1]], theirs.loc[shared[-1]]))
            yield f"first-to/{name}", times(*quotient(risks.loc[shared[0]], theirs.loc[shared[0]]))
    for rate in results.of(run, "probe_rates").dropna().itertuples():
        yield (
            f"{slug(rate.probe)}/exponent",
            latex.with_interval(rate.exponent, rate.low, rate.high),
        )


def _compared_numbers(results: Results, experiment: str) -> Numbers:
    """Training excess and risk on the common probe, at the largest n that all reach."""
    rows = results.rows("probes", experiment=experiment).dropna(subset="excess")
    rows = rows[rows.n == rows.groupby("estimator").n.max().min()]
    for row in rows.itertuples():
        yield "compared-n", f"${latex.size(row.n)}$"
        yield f"{slug(row.estimator)}/excess", latex.measured(row.excess, row.excess_se)
        for other in rows.itertuples():
            key = f"{slug(row.estimator)}/compared-to/{slug(other.estimator)}"
            yield key, times(*quotient(row, other))


def _experiment_numbers(results: Results, about: Any) -> Numbers:
    sizes = results.rows("risk", experiment=about.experiment).n
    yield "symbol", f"${about.symbol}$"
    yield "smallest", f"${latex.size(sizes.min())}$"
    yield "largest", f"${latex.size(sizes.max())}$"
    for name, value in json.loads(about.parameters).items():
        yield name, latex.parameter(value)
    for kind, bound in {"linear": "linear_lower", "nonlinear": "minimax_lower"}.items():
        yield kind, latex.fraction(getattr(about, kind))
        if not math.isnan(slope := getattr(about, f"{bound}_exponent")):
            yield f"{kind}-bound-exponent", latex.plain(slope)
    for run in results.runs(about.experiment):
        aliases = [f"best-{kind}" for kind in run.best.split()] if isinstance(run.best, str) else []
        for key, value in _run_numbers(results, run):
            yield from ((f"{name}/{key}", value) for name in [slug(run.estimator), *aliases])
    yield from _compared_numbers(results, about.experiment)


def _aims(results: Results, published: pd.DataFrame) -> Numbers:
    corners = results.rows("rates", experiment="corners").set_index("estimator").exponent_log
    if {"grown", "grown-shallow"} <= set(corners.dropna().index):
        yield "depth/target", latex.plain(DEPTH_AIM)
        yield "depth", _aim(corners["grown"] >= DEPTH_AIM > corners["grown-shallow"])

    networks = results.rows("estimators", experiment="atoms", network=True).estimator
    atoms = results.rows("risk", experiment="atoms", n=SHARING_N).set_index("estimator")
    unshared = atoms[atoms.index.isin(networks) & (atoms.index != "shared")]
    if "shared" in atoms.index and len(unshared):
        ratio, se = quotient(atoms.loc["shared"], unshared.loc[unshared.risk.idxmin()])
        yield "sharing/n", f"${latex.size(SHARING_N)}$"
        yield from {
            "sharing/ratio": latex.measured(ratio, se),
            "sharing": _aim(ratio <= SHARING_AIM),
        }.items()

    theirs = published.assign(probe=published.signal + "-" + published.snr.astype(str))
    for row in results.rows("probes", experiment="classics", n=1024).itertuples():
        cell = (
            theirs[theirs.probe == row.probe].rename(columns={"loss": "risk"}).set_index("method")
        )
        key = f"classics/{slug(row.estimator)}/{slug(row.probe)}"
        yield f"{key}/to-tithresh", times(*quotient(row, cell.loc["tithresh.homo.s8"]))
        ratio, se = quotient(row, cell.loc[cell.risk.idxmin()])
        yield f"{key}/share", latex.measured(ratio, se)
        if row.probe in BLOCKS_AIMS:
            yield f"{key}/target", latex.fraction(BLOCKS_AIMS[row.probe])
            yield key, _aim(ratio <= BLOCKS_AIMS[row.probe])


def _ledger_numbers(claims: pd.DataFrame) -> Numbers:
    yield "ledger/total", str(len(claims))
    for verdict in _VERDICT_WORDS:
        yield f"ledger/{verdict}", str((claims.verdict == verdict).sum())
    for claim in claims.dropna(subset="key").itertuples():
        yield f"verdict/{claim.key}", _VERDICT_WORDS[claim.verdict]
    for erratum, rows in claims.dropna(subset="erratum").groupby("erratum"):
        yield f"evidence/{erratum}", latex.text("; ".join(rows.evidence))


def _reference_numbers(run: Settings) -> Numbers:
    yield "machine", latex.text(f"{run['cores']} cores ({run['processor']}, {run['system']})")
    yield "minutes", str(round(run["wall_seconds"] / 60))
    yield "memory", f"{run['peak_job_mb'] / 1024:.1f}"
    yield from {"disk": str(run["results_mb"]), "jobs": str(run["jobs"])}.items()


def all_numbers(results: Results, settings: Settings, published: pd.DataFrame) -> dict[str, str]:
    numbers = {name: latex.text(str(value)) for name, value in settings["study"].items()}
    tuned = results.tables["tuning"].query("tuned != '{}'")
    numbers |= {"tuning/choices": str(len(tuned)), "tuning/at-edge": str(tuned.at_edge.sum())}
    numbers |= {f"figure/{name}": "" for name in settings["figures"]}
    for about in results.experiments:
        name = slug(about.experiment)
        numbers |= {f"{name}/{key}": value for key, value in _experiment_numbers(results, about)}
    numbers |= {f"aim/{key}": value for key, value in _aims(results, published)}
    numbers |= _ledger_numbers(results.tables["claims"])
    if settings["reference"]:
        numbers |= {f"reference/{k}": v for k, v in _reference_numbers(settings["reference"])}
    return numbers
