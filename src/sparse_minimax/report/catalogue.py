"""Which files a study yields. The workflow reads this before any job runs."""

from sparse_minimax.files import Settings
from sparse_minimax.names import slug

RESULT_TABLES = (
    "risk",
    "bounds",
    "rates",
    "ratios",
    "probes",
    "probe_rates",
    "tuning",
    "estimators",
    "experiments",
)
LATEX_TABLES = (
    "numbers",
    "table1",
    "steps",
    "rates",
    "design",
    "classics",
    "ledger",
    "open",
    "others",
)


def figure_files(experiments: list[Settings]) -> dict[str, str]:
    """Each figure's name, whose part before the first hyphen is its kind, and its file."""
    curves = [about for about in experiments if about["experiment"] != "classics"]
    names = [f"risk-{slug(about['section'])}" for about in curves]
    names += [f"fits-{slug(about['experiment'])}" for about in experiments if about["picture"]]
    names += ["exponents", "approximation", "entropy"]
    names += [
        "hull" for e in experiments if e["experiment"] == "hull" and e["runs"][0]["score_all"]
    ]
    if any(run["compare_on"] for about in experiments for run in about["runs"]):
        names.append("optimisation")
    return {name: f"{name}.pdf" for name in names} | (
        {"headline": "headline.png"} if curves else {}
    )
