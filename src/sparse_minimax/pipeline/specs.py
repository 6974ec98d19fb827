"""A job as Snakemake sees it: one spec file whose name is the hash of all that the job reads."""

import os
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sparse_minimax.files import Settings, checksum, read_json, write_json
from sparse_minimax.pipeline.fingerprint import digest, fingerprint

RUNNER = "sparse_minimax.pipeline.job"
_PLANNED = time.time()


@dataclass(eq=False)
class Job:
    """`modules` are import paths: first the function to call, then what it loads by name."""

    title: str
    folder: Path
    log: Path
    modules: list[str]
    settings: Settings
    outputs: dict[str, Path]
    inputs: dict[str, tuple["Job", str]]
    memory_mb: int

    @cached_property
    def key(self) -> str:
        code, versions, *_ = fingerprint(*self.modules, RUNNER)
        upstream = [(name, job.key, output) for name, (job, output) in self.inputs.items()]
        return digest([self.modules, code, versions, self.settings, list(self.outputs), upstream])

    @property
    def spec(self) -> Path:
        return self.folder / f"spec-{self.key}.json"

    @property
    def input_paths(self) -> dict[str, str]:
        return {name: str(job.outputs[output]) for name, (job, output) in self.inputs.items()}

    @property
    def receipt(self) -> Settings | None:
        """The record of the run that made the outputs, if it ran with this very key and none of
        the files that it vouches for has changed since."""
        path = self.folder / "receipt.json"
        record = read_json(path) if path.exists() else {}
        if record.get("key") != self.key:
            return None
        files = record["outputs"] | record["unplanned"]
        return (
            record if all(checksum(Path(file)) == known for file, known in files.items()) else None
        )

    def publish(self) -> None:
        """Write the spec, dated so that it is newer than the outputs exactly when they are stale.

        Staleness then rests on the receipt alone, and survives the loss of .snakemake/.
        """
        if self.receipt and self.spec.exists():
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        for old in self.folder.glob("spec-*"):
            old.unlink()
        spec = {
            "title": self.title,
            "key": self.key,
            "planned": _PLANNED,
            "runner": RUNNER,
            "modules": [*self.modules, RUNNER],
            **fingerprint(*self.modules, RUNNER)._asdict(),
            "settings": self.settings,
            "inputs": self.input_paths,
            "outputs": {name: str(path) for name, path in self.outputs.items()},
            "log": str(self.log),
        }
        write_json(self.spec, spec)
        if self.receipt:
            os.utime(self.spec, (1, 1))


class Stage:
    """The jobs of one rule. `place` is their folder, and may hold the rule's wildcard {job}."""

    def __init__(self, results: Path, place: str, entry: str, outputs: dict[str, Path]) -> None:
        self.folder, self.log = results / "work" / place, results / "logs" / f"{place}.log"
        self.entry = f"sparse_minimax.{entry}"
        # A bare file name lies in the job's own folder.
        self.outputs = {
            name: self.folder / path if len(path.parts) == 1 else path
            for name, path in outputs.items()
        }
        self.jobs: dict[str, Job] = {}

    def add(
        self,
        name: str,
        title: str,
        settings: Settings,
        inputs: dict[str, tuple[Job, str]] | None = None,
        loads: tuple[str, ...] = (),
        memory_mb: int = 1500,
    ) -> Job:
        def filled(path: Path) -> Path:
            return Path(str(path).replace("{job}", name))

        outputs = {output: filled(path) for output, path in self.outputs.items()}
        self.jobs[name] = Job(
            title,
            filled(self.folder),
            filled(self.log),
            [self.entry, *loads],
            settings,
            outputs,
            inputs or {},
            memory_mb,
        )
        return self.jobs[name]

    def files(self, wildcards: Any) -> list[str]:
        """The rule's input: the job's spec, then what it reads."""
        job = self.jobs[wildcards.get("job", "")]
        return [str(job.spec), *job.input_paths.values()]

    def memory_mb(self, wildcards: Any) -> int:
        return self.jobs[wildcards.get("job", "")].memory_mb
