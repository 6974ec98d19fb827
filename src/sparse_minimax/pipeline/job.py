"""Running one job from its spec: `python -m sparse_minimax.pipeline.job SPEC THREADS`.

Outputs appear whole or not at all, and the receipt that vouches for them is written last.
"""

import fcntl
import gc
import os
import resource
import shutil
import sys
import time
import traceback
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from sparse_minimax.files import Settings, checksum, read_json, write_json
from sparse_minimax.study.imports import load

_THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA", "NUMEXPR")


def _set_environment(spec: Settings, threads: str) -> None:
    """Must come before numpy, numba or torch is imported."""
    os.environ |= {f"{library}_NUM_THREADS": threads for library in _THREAD_VARIABLES}
    os.environ |= {
        "VECLIB_MAXIMUM_THREADS": threads,
        "MKL_CBWR": "AUTO",  # sums that do not depend on where an array lies in memory
        "NUMBA_CACHE_DIR": str(Path(".cache", "numba", spec["compiled"]).absolute()),
        "SOURCE_DATE_EPOCH": "0",
    }


def _refuse_edited_code(spec: Settings) -> None:
    """Results of code edited in mid-run must not be filed under the old code's hash."""
    if any(Path(file).stat().st_ctime > spec["planned"] for file in spec["files"]):
        now = load("sparse_minimax.pipeline.fingerprint.fingerprint")(*spec["modules"])
        if now.code != spec["code"]:
            raise RuntimeError("its code was edited during the run; start the run again")


def _unplanned_modules(spec: Settings) -> list[Path]:
    """Users' modules that the job loaded although no import statement leads to them."""
    libraries = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]))
    # Through __dict__, since some libraries' modules import things when asked for an attribute.
    files = {str(getattr(m, "__dict__", {}).get("__file__")) for m in list(sys.modules.values())}
    own = [f for f in files if not f.startswith(libraries) and "-packages" not in f]
    return sorted(Path(file) for file in own if file not in spec["files"] and Path(file).is_file())


def _compiler_timer(seconds: list[float]) -> AbstractContextManager[object]:
    """Records the time that numba spends compiling, or loading its cache."""
    if "numba" not in sys.modules:
        return nullcontext()
    return load("numba.core.event.install_timer")("numba:compiler_lock", seconds.append)


def execute(spec: Settings, folder: Path) -> None:
    receipt, staging, started = folder / "receipt.json", folder / "staging", time.time()
    earlier = read_json(receipt)["outputs"] if receipt.exists() else []
    receipt.unlink(missing_ok=True)
    for path in earlier:
        Path(path).unlink(missing_ok=True)  # the figure of a dropped experiment, say
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()

    gc.disable()  # imports make no garbage, and searching them for it takes a fifth of their time
    entry, *_ = (load(name) for name in spec["modules"] if name != spec["runner"])
    gc.freeze()
    gc.enable()
    import_seconds = time.process_time()
    staged = {name: staging / Path(path).name for name, path in spec["outputs"].items()}
    compiling: list[float] = []
    with _compiler_timer(compiling):
        entry(spec["settings"], {name: Path(path) for name, path in spec["inputs"].items()}, staged)
    _refuse_edited_code(spec)

    for name, path in spec["outputs"].items():
        staged[name].replace(path)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    record = {
        "key": spec["key"],
        "outputs": {path: checksum(Path(path)) for path in spec["outputs"].values()},
        "unplanned": {str(path): checksum(path) for path in _unplanned_modules(spec)},
        "wall_seconds": time.time() - started,
        "cpu_seconds": sum(os.times()[:4]),
        "import_seconds": import_seconds,
        "compile_seconds": sum(compiling),
        "peak_mb": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
    }
    write_json(staging / receipt.name, record)
    (staging / receipt.name).replace(receipt)
    shutil.rmtree(staging)


def main(spec_file: str, threads: str) -> int:
    spec, folder = read_json(Path(spec_file)), Path(spec_file).parent
    _set_environment(spec, threads)
    terminal = os.fdopen(os.dup(sys.stderr.fileno()), "w")
    with (folder / "lock").open("w") as lock, Path(spec["log"]).open("w") as log, terminal:
        fcntl.flock(lock, fcntl.LOCK_EX)  # a killed run may have left this job running
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
        try:
            execute(spec, folder)
        except Exception as error:
            traceback.print_exc()
            print(f"\nFailed: {spec['title']}: {error}\nSee {spec['log']}\n", file=terminal)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
