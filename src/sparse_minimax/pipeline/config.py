"""Laying a user's config over the default study, and saying plainly what is wrong with it."""

import difflib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from sparse_minimax.files import Settings
from sparse_minimax.pipeline import schema
from sparse_minimax.pipeline.schema import Study

_REPLACED_WHOLE = ("tune", "given")
_KEYS = [
    field.alias or name
    for model in (schema.Study, schema.Experiment, schema.Estimator, schema.Picture)
    for name, field in model.model_fields.items()
]


class Refusal(Exception):
    """The workflow cannot start. The message is all that the user needs to see."""


class _Loader(yaml.CSafeLoader):
    """YAML keeps the last of two equal keys, which would silently drop a user's setting."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:
                problem = f"the key {key.value} appears twice"
                raise yaml.constructor.ConstructorError(None, None, problem, key.start_mark)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Settings:
    try:
        with path.open("rb") as file:
            return yaml.load(file, _Loader)
    except yaml.YAMLError as error:
        raise Refusal(str(error)) from None


def suggestion(word: str, known: Iterable[str]) -> str:
    known = list(dict.fromkeys(known))
    close = difflib.get_close_matches(word, known, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"


def explain(error: ValidationError, prefix: str = "", known: Iterable[str] = _KEYS) -> str:
    """One line for each of the first few faults, led by its key."""
    lines: dict[tuple[Any, ...], str] = {}
    for fault in error.errors():
        message, name = fault["msg"].removeprefix("Value error, "), fault["loc"][-1:]
        if fault["type"] == "extra_forbidden":
            close = difflib.get_close_matches(str(name[0]), list(known), n=1)
            message = "unknown key" + (f"; did you mean {close[0]}?" if close else "")
        elif not isinstance(fault["input"], dict):
            message += f" (got {fault['input']!r})"
        # A fault in an estimator's definition comes back in every experiment that runs it.
        key = ".".join(filter(None, [prefix, *map(str, fault["loc"])]))
        lines.setdefault((name, message), f"{key}: {message}")
    return "\n".join(list(lines.values())[:5])


def _overlay(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    if "import" in base and changes.get("import", base["import"]) != base["import"]:
        base = {key: v for key, v in base.items() if key not in ("parameters", *_REPLACED_WHOLE)}
    return base | {
        key: value if key in _REPLACED_WHOLE else _overlay(base.get(key), value)
        for key, value in changes.items()
    }


def _as_mapping(value: Any, key: str) -> Settings:
    """Names may come as a mapping to their changes, as a list, or alone."""
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {name: {} for name in names}
    if not isinstance(value, dict):
        raise Refusal(f"{key}: give names, as a list or with their settings (got {value!r})")
    for name, entry in value.items():
        if not isinstance(entry, dict | None) and entry != "":
            raise Refusal(f"{key}.{name}: give settings as `key: value` (got {entry!r})")
    return {str(name): entry or {} for name, entry in value.items()}


def _experiments(defaults: Settings, wanted: Any) -> Settings:
    """Only the experiments named, each laid over the default of its name. Patterns select too."""
    chosen: Settings = {}
    for pattern, changes in _as_mapping(wanted, "experiments").items():
        names = [name for name in defaults if fnmatchcase(name, pattern)]
        if not names and "import" not in changes:
            advice = suggestion(pattern, defaults)
            raise Refusal(f"experiments.{pattern}: unknown, and it has no `import`; {advice}")
        for name in names or [pattern]:
            base = (defaults | chosen).get(name, {})
            key = f"experiments.{name}.estimators"
            inherited = _as_mapping(base.get("estimators", {}), key)
            roster = _as_mapping(changes.get("estimators", inherited), key)
            roster = {n: _overlay(inherited.get(n, {}), entry) for n, entry in roster.items()}
            chosen[name] = _overlay(base, changes) | {"estimators": roster}
    return chosen


def _fill_rosters(experiments: Settings, definitions: Settings, known: Iterable[str]) -> None:
    """Add the estimators that join an experiment, and lay each entry over its definition."""
    for name, definition in definitions.items():
        joins = definition.get("joins", [])
        for pattern in _as_mapping(joins, f"estimators.{name}.joins"):
            if not any(fnmatchcase(experiment, pattern) for experiment in known):
                advice = suggestion(pattern, known)
                raise Refusal(f"estimators.{name}.joins: no experiment {pattern}; {advice}")
            for experiment, entry in experiments.items():
                if fnmatchcase(experiment, pattern):
                    entry["estimators"].setdefault(name, {})
    for experiment, entry in experiments.items():
        for name, changes in entry["estimators"].items():
            if name not in definitions and "import" not in changes:
                key, advice = f"experiments.{experiment}.estimators", suggestion(name, definitions)
                raise Refusal(f"{key}.{name}: unknown estimator; {advice}")
            entry["estimators"][name] = _overlay(definitions.get(name, {}), changes)


def load_study(default_file: Path, changes: Settings) -> Study:
    defaults = read_yaml(default_file)
    definitions = _as_mapping(changes.get("estimators", {}), "estimators")
    for name, entry in definitions.items():
        if name not in defaults["estimators"] and "import" not in entry:
            advice = suggestion(name, defaults["estimators"])
            raise Refusal(f"estimators.{name}: unknown, and it has no `import`; {advice}")
    estimators = _overlay(defaults["estimators"], definitions)
    experiments = _experiments(defaults["experiments"], changes.get("experiments", "*"))
    _fill_rosters(experiments, estimators, [*defaults["experiments"], *experiments])
    merged = defaults | changes | {"estimators": estimators, "experiments": experiments}
    try:
        study = Study.model_validate(merged)
    except ValidationError as error:
        raise Refusal(explain(error)) from None
    used = {name for experiment in study.experiments.values() for name in experiment.estimators}
    for name in definitions:
        if name not in used and name not in defaults["estimators"]:
            raise Refusal(f"estimators.{name}: it is in no experiment of this study; set `joins`")
    return study
