"""The few lines that end a run."""

import math

from sparse_minimax.report.results import Results


def summary(results: Results) -> str:
    width = max(len("experiment"), *(len(about.experiment) for about in results.experiments))
    lines = [
        "Worst-case risk falls as n^-exponent. Theory's exponent is in brackets.",
        f"{'experiment':{width}}  {'best network':>14}  {'(to n/log n)':>12}  {'best linear':>14}",
    ]

    def cell(value: float, theory: float = math.nan) -> str:
        shown = "-" if math.isnan(value) else f"{value:.2f}"
        return shown if math.isnan(theory) else f"{shown} ({theory:.2f})"

    for about in results.experiments:
        network, linear = (results.best(about.experiment, kind) for kind in ("network", "linear"))
        if about.design == "uniform":
            cells = (
                cell(getattr(network, "exponent", math.nan), about.nonlinear),
                cell(getattr(network, "exponent_log", math.nan)),
                cell(getattr(linear, "exponent", math.nan), about.linear),
            )
            lines.append("{:{w}}  {:>14}  {:>12}  {:>14}".format(about.experiment, *cells, w=width))
    verdicts = results.tables["claims"].verdict.value_counts()
    lines.append("Claims: " + ", ".join(f"{count} {word}" for word, count in verdicts.items()))
    return "\n".join(lines) + "\n"
