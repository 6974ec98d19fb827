"""The tables stage: the report's tables, the macros of its prose, and the closing summary."""

import io
import json
import math
from typing import Any

import pandas as pd

from sparse_minimax.files import Paths, Settings
from sparse_minimax.names import slug
from sparse_minimax.report import latex
from sparse_minimax.report.latex import DASH, row, text
from sparse_minimax.report.numbers import all_numbers
from sparse_minimax.report.results import Results
from sparse_minimax.report.summary import summary

_FACTS = {"noise": r"$\sigma$", "sup_norm": "$F$", "jumps": "$k$", "copies": "$N$"}
_RATE_HEAD = [
    row(["", r"\multicolumn{3}{c}{exponent}", r"\multicolumn{3}{c}{at the largest $n$}", "gain"]),
    r"\cmidrule(lr){2-4}\cmidrule(lr){5-7}",
    row(["estimator", "theory", "$n$", r"$n/\log n$", "$n$", "risk", "worst probe", "slope"]),
]
_RATE_COLUMNS = r"P{4.5cm}ccccr@{\quad}lc"


def _exponents(run: Any) -> list[str]:
    if run is None:
        return [DASH, DASH]
    against_log = latex.compact(run.exponent_log, run.low_log, run.high_log)
    return [latex.compact(run.exponent, run.low, run.high), against_log]


def _gain(run: Any) -> str:
    return latex.compact(run.slope, run.slope_low, run.slope_high) if run else DASH


def _with_rates(results: Results) -> list[Any]:
    return [about for about in results.experiments if about.design == "uniform"]


def table_1(results: Results) -> str:
    groups = ["", "theory", "best network", "best other", "best linear"]
    head = [
        row(["", *(rf"\multicolumn{{2}}{{c}}{{{name}}}" for name in groups[1:]), "gain"]),
        "".join(rf"\cmidrule(lr){{{first}-{first + 1}}}" for first in (2, 4, 6, 8)),
        row(["class", "all", "linear", *["$n$", r"$n/\log n$"] * 2, "$n$", "bound", "slope"]),
    ]
    body = []
    for about in _with_rates(results):
        network, other, linear = (
            results.best(about.experiment, kind) for kind in ("network", "other", "linear")
        )
        theory = [latex.fraction(about.nonlinear), latex.fraction(about.linear)]
        linears = [_exponents(linear)[0], latex.plain(about.linear_lower_exponent)]
        measured = [*_exponents(network), *_exponents(other), *linears, _gain(network)]
        body.append(row([f"${about.symbol}$", *theory, *measured]))
    return latex.tabular("l" + "c" * 9, head, body)


def _rate_rows(results: Results, experiment: str) -> list[str]:
    rows = []
    for run in results.runs(experiment):
        last = results.of(run).iloc[-1]
        marks = "*" * isinstance(run.best, str) + r"\dagger" * (not run.all_probes)
        name = text(run.label) + (f"$^{{{marks}}}$" if marks else "")
        at_last = [f"${latex.size(last.n)}$", latex.measured(last.risk, last.se), text(last.probe)]
        rows.append(
            row([name, latex.fraction(run.predicted), *_exponents(run), *at_last, _gain(run)])
        )
    return rows


def rates(results: Results) -> str:
    body = []
    for about in _with_rates(results):
        parameters = json.loads(about.parameters).items()
        settings = ", ".join(
            f"{text(name)}~=~{latex.parameter(value)}" for name, value in parameters
        )
        title = rf"\textbf{{{text(about.experiment)}}}\quad {settings}"
        body += [rf"\addlinespace\multicolumn{{8}}{{@{{}}P{{14.5cm}}}}{{{title}}}\\*"]
        body += _rate_rows(results, about.experiment)
    return latex.longtable(_RATE_COLUMNS, _RATE_HEAD, body)


def design(results: Results) -> str:
    def listed(entries: pd.Series, names: dict[str, str]) -> str:
        words = dict.fromkeys(word for entry in entries.dropna() for word in entry.split())
        return ", ".join(names.get(w, text(w.replace("_", " "))) for w in words) or DASH

    body = []
    for name, runs in results.tables["estimators"].groupby("estimator", sort=False):
        counts = results.rows("risk", estimator=name).replicates
        span = DASH.join(map(str, sorted({counts.min(), counts.max()})))
        linear = "yes" if runs.linear.all() else "no"
        told = [listed(runs.given, _FACTS), listed(runs.tuned, {})]
        body.append(row([text(runs.label.iloc[0]), linear, *told, span]))
    head = [row(["estimator", "linear", "is told", "oracle-tuned", "replicates"])]
    return latex.tabular("P{5.2cm}cP{2.6cm}P{3.2cm}r", head, body)


def classics(results: Results, published: pd.DataFrame) -> str:
    cells = published.groupby(["signal", "snr"], sort=True)
    signals = [rf"\multicolumn{{2}}{{c}}{{{signal}}}" for signal in sorted(set(published.signal))]
    head = [
        row(["", *signals]),
        row(["signal-to-noise ratio", *(str(snr) for (_, snr), _ in cells)]),
    ]

    def entry(loss: float, se: float) -> str:
        return rf"${latex.rounded(loss, se)}\pm{latex.rounded(se, se)}$"

    body = []
    for run in results.runs("classics"):
        ours = results.of(run, "probes").query("n == 1024").set_index("probe")
        found = ours.reindex([f"{signal}-{snr}" for (signal, snr), _ in cells]).itertuples()
        entries = [DASH if math.isnan(cell.risk) else entry(cell.risk, cell.se) for cell in found]
        body.append(row([text(run.label), *entries]))
    body.append(r"\midrule")
    for name, chosen in {
        r"\texttt{tithresh.homo.s8}": published[published.method == "tithresh.homo.s8"],
        f"best of {published.method.nunique()} published": published.loc[cells.loss.idxmin()],
    }.items():
        ordered = chosen.sort_values(["signal", "snr"]).itertuples()
        body.append(row([name, *(entry(cell.loss, cell.se) for cell in ordered)]))
    return latex.tabular("P{3.6cm}" + "r" * 6, head, body)


def ledger(claims: pd.DataFrame) -> str:
    body = [
        row([text(c.result), text(c.claim), text(c.criterion), text(c.evidence), verdict])
        for c in claims.itertuples()
        for verdict in [c.verdict + (f" {c.erratum}" if c.verdict == "erratum" else "")]
    ]
    head = [row(["result", "claim", "criterion", "evidence", "verdict"])]
    return latex.longtable("P{1.55cm}P{4.3cm}P{3.5cm}P{4cm}P{1.6cm}", head, body)


def open_claims(claims: pd.DataFrame) -> str:
    """Every claim that failed, and every rate that finite n leaves open, with its evidence."""
    items = [
        rf"\item {text(c.result)}, {text(c.claim)}: \emph{{{c.verdict}}} ({text(c.evidence)})."
        for c in claims[claims.verdict.isin(["fails", "inconclusive"])].itertuples()
    ]
    lines = [r"\begin{itemize}\small\itemsep0pt", *items, r"\end{itemize}"]
    return "\n".join(lines if items else ["There is none."]) + "\n"


def others(results: Results, figures: list[str]) -> str:
    """Every figure of an experiment; the report prints those that its prose did not place."""
    titles = {f"fits-{slug(about.experiment)}": about.title for about in results.experiments}
    titles |= {f"risk-{slug(about.section)}": about.section for about in results.experiments}
    return "".join(
        rf"\unplaced{{{name}}}{{{name[:4]}}}{{{text(titles[name])}}}" + "\n"
        for name in figures
        if name in titles
    )


def run(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    results, published = Results(inputs), pd.read_csv(io.StringIO(settings["published"]))
    numbers = all_numbers(results, settings, published)
    files = {
        "numbers": "".join(rf"\defineval{{{k}}}{{{v}}}" + "\n" for k, v in numbers.items()),
        "table1": table_1(results),
        "steps": latex.tabular(_RATE_COLUMNS, _RATE_HEAD, _rate_rows(results, "steps")),
        "rates": rates(results),
        "design": design(results),
        "classics": classics(results, published),
        "ledger": ledger(results.tables["claims"]),
        "open": open_claims(results.tables["claims"]),
        "others": others(results, settings["figures"]),
        "summary": summary(results),
    }
    for name, content in files.items():
        outputs[name].write_text(content, encoding="utf-8")
