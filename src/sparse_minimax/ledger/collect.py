"""The ledger stage: the numerical checks, and then all claims in one table."""

import re
from dataclasses import asdict

from sparse_minimax.files import Paths, Settings, read_json, write_json, write_table
from sparse_minimax.study.imports import load


def check(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    claims = load(settings["import"])(settings["seed"])
    write_json(outputs["claims"], [asdict(claim) for claim in claims])


def run(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    import pandas as pd  # not at the top, where each job of checks would pay for it

    from sparse_minimax.ledger.simulated import simulated_claims

    rows = [row for name, path in inputs.items() if "/" in name for row in read_json(path)]
    rows.sort(key=lambda row: _place_in_paper(row["result"]))
    rows += [asdict(claim) | {"key": key} for key, claim in simulated_claims(inputs)]
    columns = ["claim", "result", "verdict", "evidence", "criterion", "erratum", "key"]
    write_table(outputs["claims"], pd.DataFrame(rows, columns=columns))


def _place_in_paper(result: str) -> tuple[int, int]:
    number = re.search(r"(\d|A)\.(\d+)", result)
    return (int(number[1], 16), int(number[2])) if number else (99, 0)
