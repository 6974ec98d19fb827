"""The command `sparse-minimax`: the workflow, with its outputs in the current folder."""

import os
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parent
_PACKAGED = _PACKAGE / "artifact"


def main() -> None:
    """Arguments go to Snakemake. Paths like config/smoke.yaml mean ours, if absent here."""
    artifact = _PACKAGED if _PACKAGED.exists() else _PACKAGE.parents[1]
    arguments = [
        str(artifact / word)
        if word.startswith(("config/", "profiles/")) and not Path(word).exists()
        else word
        for word in sys.argv[1:]
    ]
    options = ["--cores=all", "--snakefile", str(artifact / "Snakefile")]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *options, *arguments])
