"""Where a run came from and what it cost. None of this enters that run's own results."""

import importlib.metadata
import platform as host
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from sparse_minimax.files import Settings
from sparse_minimax.pipeline.plan import Plan
from sparse_minimax.pipeline.specs import Job

_LIBRARIES = ("numpy", "scipy", "numba", "torch", "PyWavelets", "scikit-learn", "pandas")


def platform() -> Settings:
    """What decides the last bits of a floating-point result."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    cpu = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", text, re.MULTILINE))
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    # Builds of one version from PyPI and from conda-forge link different linear algebra.
    installer = importlib.metadata.distribution("numpy").read_text("INSTALLER") or ""
    return {
        "system": f"{host.system()} {host.machine()}",
        "processor": cpu.pop("model name", host.processor()),
        "processor_model": cpu,
        "python": host.python_version(),
        "installer": installer.strip(),
        "versions": versions,
    }


def _commit(folder: Path) -> str | None:
    if not (folder / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "-C", str(folder), "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None


def record(plan: Plan, ran: list[Job], wall_seconds: float, cores: int | None) -> Settings:
    """Timings are those of the jobs that this run made; `reused` counts the others."""
    receipts = [job.receipt or {} for job in ran]
    by_rule: Counter[str] = Counter()
    for job, receipt in zip(ran, receipts, strict=True):
        by_rule[job.folder.relative_to(plan.results).parts[1]] += receipt["cpu_seconds"]
    return {
        "study": plan.study.study,
        "seed": plan.study.seed,
        "noise": plan.study.noise,
        "commit": _commit(plan.artifact),
        **platform(),
        "cores": cores,
        "jobs": len(ran),
        "reused": sum(bool(job.receipt) for job in plan.jobs) - len(ran),
        "wall_seconds": round(wall_seconds),
        **{
            name: round(sum(receipt[name] for receipt in receipts))
            for name in ("cpu_seconds", "import_seconds", "compile_seconds")
        },
        "cpu_seconds_by_rule": {rule: round(seconds) for rule, seconds in by_rule.items()},
        "peak_job_mb": round(max(receipt["peak_mb"] for receipt in receipts)),
        "results_mb": round(sum(f.stat().st_size for f in plan.results.rglob("*")) / 2**20),
    }
