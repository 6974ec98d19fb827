"""Comparing a study with the reference: `python -m ...verify RESULTS REFERENCE IDENTITY`."""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from sparse_minimax.files import read_json, read_table
from sparse_minimax.report.catalogue import RESULT_TABLES

FALSE_ALARM = 1e-3
"""The chance that a correct run fails one of the statistical checks, however many rows it has."""

_RUN = ["experiment", "estimator"]
_SIDES = ("", "_reference")


class Finding(NamedTuple):
    check: str
    rows: int
    mismatches: list[str]


def _finding(check: str, rows: pd.DataFrame, key: list[str], wrong: pd.Series) -> Finding:
    names = [" ".join(map(str, row)) for row in rows.loc[wrong, key].itertuples(index=False)]
    return Finding(check, len(rows), names)


def _paired(results: Path, reference: Path, name: str, key: list[str]) -> pd.DataFrame:
    ours, theirs = (read_table(folder / f"{name}.csv") for folder in (results, reference))
    return ours.merge(theirs, on=key, suffixes=_SIDES)


def identical(results: Path, reference: Path) -> list[Finding]:
    findings = []
    for name in (*RESULT_TABLES, "claims"):
        ours, theirs = (
            (folder / f"{name}.csv").read_text(encoding="utf-8").splitlines()
            for folder in (results, reference)
        )
        differing = sorted(set(ours) ^ set(theirs))
        findings.append(Finding(f"{name}.csv is identical", len(theirs) - 1, differing))
    return findings


def _risk_scores(results: Path, reference: Path) -> pd.DataFrame:
    """Each row's log ratio of risks, as a standard normal score."""
    key = [*_RUN, "n"]
    rows = _paired(results, reference, "risk", key)
    rows = rows.merge(_paired(results, reference, "tuning", key), on=key)
    # Where pilot draws led the two runs to other choices, their error enters the difference too.
    other_choice = (rows.probe != rows.probe_reference) | (rows.tuned != rows.tuned_reference)
    variances, freedoms = [], []
    for side in _SIDES:
        replicates, pilots = rows[f"replicates{side}"], rows[f"pilots{side}"]
        inflation = 1 + (other_choice & (pilots > 0)) * replicates / pilots.clip(lower=1)
        variances.append((rows[f"se{side}"] / rows[f"risk{side}"]) ** 2 * inflation)
        freedoms.append(variances[-1] ** 2 / (replicates - 1))
    t = np.log(rows.risk / rows.risk_reference) / np.sqrt(sum(variances))
    tail = stdtr(sum(variances) ** 2 / sum(freedoms), -t.abs())
    return rows.assign(score=-np.sign(t) * ndtri(tail))


def _is_outlier(scores: pd.Series) -> pd.Series:
    return ~(scores.abs() <= -ndtri(FALSE_ALARM / (4 * max(len(scores), 1))))


def within_error(results: Path, reference: Path) -> list[Finding]:
    """Rows that both studies have. Sizes are independent, so a curve's scores can be pooled."""
    rows = _risk_scores(results, reference)
    curves = rows.groupby(_RUN).score.agg(lambda z: z.sum() / np.sqrt(len(z))).reset_index()
    bound_key = ["experiment", "n", "bound"]
    bounds = _paired(results, reference, "bounds", bound_key)
    moved = pd.Series(~np.isclose(bounds.value, bounds.value_reference, rtol=1e-4, atol=0))
    claims = _paired(results, reference, "claims", ["claim"])
    decided = (claims.verdict != "inconclusive") & (claims.verdict_reference != "inconclusive")
    turned = decided & (claims.verdict != claims.verdict_reference)
    return [
        _finding("risks agree within error", rows, [*_RUN, "n"], _is_outlier(rows.score)),
        _finding("no curve is shifted", curves, _RUN, _is_outlier(curves.score)),
        _finding("bounds are equal", bounds, bound_key, moved),
        _finding("no verdict is reversed", claims, ["claim"], turned),
    ]


def verify(results: Path, reference: Path, identity: str) -> bool:
    scope = ""
    if identity == read_json(reference / "provenance.json")["identity"]:
        print("Same settings, seed and platform as the reference.")
        findings = identical(results, reference)
    else:
        print("The settings, seed or platform differ from the reference's.")
        findings = within_error(results, reference)
        if findings[0].rows < (total := len(read_table(reference / "risk.csv"))):
            scope = f" in the {findings[0].rows} of its {total} risks that this study has"
    print(f"{'check':32}{'rows':>6}{'mismatches':>12}")
    for check, rows, mismatches in findings:
        print(f"{check:32}{rows:6}{len(mismatches):12}")
        print("".join(f"    {line[:150]}\n" for line in mismatches[:5]), end="")
    agrees = findings[0].rows > 0 and not any(finding.mismatches for finding in findings)
    print(
        f"The run reproduces the reference{scope}."
        if agrees
        else f"The run does NOT match the reference{scope}."
    )
    return agrees


if __name__ == "__main__":
    sys.exit(not verify(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]))
