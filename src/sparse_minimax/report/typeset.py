"""The paper stage: Tectonic, on a folder that holds just the sources, figures and tables."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from sparse_minimax.files import Paths, Settings
from sparse_minimax.report.fonts import unicode_font
from sparse_minimax.report.tex_bundle import local_bundle


def run(settings: Settings, inputs: Paths, outputs: Paths) -> None:
    parts = inputs | {path.name: path for path in [*map(Path, settings["sources"]), unicode_font()]}
    bundle = local_bundle()
    command = ["tectonic", "--keep-logs", "--untrusted", "main.tex"]
    with tempfile.TemporaryDirectory() as scratch:
        for name, path in parts.items():
            Path(scratch, name).parent.mkdir(exist_ok=True)
            shutil.copyfile(path, Path(scratch, name))
        done = subprocess.run(
            command + (["--bundle", str(bundle)] if bundle else []),
            cwd=scratch,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        log = Path(scratch, "main.log")
        print(done.stderr, log.read_text(errors="replace") if log.exists() else "", flush=True)
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if line.startswith("error")]
            cause = errors[0] if errors else "Tectonic crashed; it may not reach its TeX files"
            raise RuntimeError(f"{cause}. Every other output is built")
        shutil.copyfile(Path(scratch, "main.pdf"), outputs["paper"])
