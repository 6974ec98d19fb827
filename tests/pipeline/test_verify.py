"""Faults planted in a copy of the reference must turn `verify`, or a claim's verdict."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from sparse_minimax.files import read_json, read_table, write_table
from sparse_minimax.ledger.simulated import simulated_claims
from sparse_minimax.pipeline.verify import verify

REFERENCE = Path(__file__).parents[2] / "results" / "reference"
KRR = "experiment == 'steps' and estimator == 'krr-brownian'"
ERM = "experiment == 'steps' and estimator == 'erm-penalised'"


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(REFERENCE, tmp_path / "study")


def plant(study, name, rows, columns, change):
    table = read_table(study / f"{name}.csv")
    chosen = table.eval(rows)
    assert chosen.any()
    table.loc[chosen, columns] = change(table.loc[chosen, columns])
    write_table(study / f"{name}.csv", table)


def test_on_the_same_platform_one_changed_digit_fails(study):
    identity = read_json(REFERENCE / "provenance.json")["identity"]
    assert verify(study, REFERENCE, identity)
    plant(study, "risk", f"{KRR} and n == 128", "risk", lambda risk: risk * 1.0001)
    assert not verify(study, REFERENCE, identity)
    assert verify(study, REFERENCE, "another platform")


def test_monte_carlo_error_passes(study):
    risk = read_table(study / "risk.csv")
    errors = np.random.default_rng(0).normal(size=len(risk)) * np.sqrt(2) * risk.se / risk.risk
    write_table(
        study / "risk.csv",
        risk.assign(risk=risk.risk * np.exp(errors), se=risk.se * np.exp(errors)),
    )
    assert verify(study, REFERENCE, "another seed")


@pytest.mark.parametrize(
    ("fault", "caught_by"),
    [
        (("risk", f"{KRR} and n == 4096", "risk", lambda risk: risk * 1.5), "risks agree"),
        (("risk", ERM, "risk", lambda risk: risk * 1.15), "no curve is shifted"),
        (("bounds", "experiment == 'hull'", "value", lambda value: value * 0.99), "bounds are"),
        (("claims", "key == 'labels'", "verdict", lambda _: "fails"), "no verdict"),
    ],
)
def test_with_another_seed_a_changed_value_fails(study, capsys, fault, caught_by):
    plant(study, *fault)
    assert not verify(study, REFERENCE, "another seed")
    (line,) = (line for line in capsys.readouterr().out.splitlines() if line.startswith(caught_by))
    assert int(line.split()[-1]) > 0


@pytest.mark.parametrize(
    ("fault", "key", "verdict"),
    [
        (("estimators", ERM, "linear", lambda _: True), "labels", "fails"),
        (("estimators", ERM, "linear", lambda _: True), "steps/linear-bound", "fails"),
        (
            ("bounds", "bound == 'linear_lower'", "value", lambda v: 1.2 * v),
            "steps/linear-bound",
            "fails",
        ),
        (
            ("bounds", "bound == 'minimax_lower'", "value", lambda v: 30 * v),
            "steps/minimax-bound",
            "fails",
        ),
        (
            ("rates", "experiment == 'steps'", ["exponent", "low", "high"], lambda r: r + 0.2),
            "steps/linear-rate",
            "fails",
        ),
        (
            (
                "rates",
                "experiment == 'steps'",
                ["exponent_log", "low", "high_log"],
                lambda r: r - 0.3,
            ),
            "steps/nonlinear-rate",
            "fails",
        ),
        (
            ("ratios", "experiment == 'steps'", ["slope", "low", "high"], lambda r: r - 0.5),
            "steps/separation",
            "fails",
        ),
        (
            ("probes", "probe == 'mixture-4'", "risk", lambda risk: 3 * risk),
            "hull/convexity",
            "fails",
        ),
        (
            ("risk", "experiment == 'steps'", "replicates", lambda _: 4),
            "steps/separation",
            "inconclusive",
        ),
    ],
)
def test_a_planted_fault_turns_the_verdict(study, fault, key, verdict):
    def found():
        return dict(simulated_claims({file.stem: file for file in study.glob("*.csv")}))[
            key
        ].verdict

    assert found() == "holds"
    plant(study, *fault)
    assert found() == verdict
