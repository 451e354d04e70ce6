"""Settings from a YAML file, the environment and KEY=VALUE pairs, with errors that name the key."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from stream_ad.config.settings import Settings
from stream_ad.errors import ConfigError

_Model = TypeVar("_Model", bound=BaseModel)


class _Environment(Settings, BaseSettings):
    model_config = SettingsConfigDict(env_prefix="STREAM_AD_", env_nested_delimiter="__")


def load_settings(file: Path | None = None, pairs: Sequence[str] = ()) -> Settings:
    """Pairs override the environment, which overrides the file."""
    layers = [_from_file(file) if file else {}, EnvSettingsSource(_Environment)()]
    return validated(Settings, reduce(_merged, [*layers, *map(_from_pair, pairs)]))


def validated(model: type[_Model], values: Mapping[str, Any]) -> _Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise ConfigError("\n".join(_explain(model, e) for e in error.errors())) from None


def _from_file(file: Path) -> dict[str, Any]:
    try:
        # BaseLoader keeps scalars as text, or country NO would be false and store 010 be 8.
        values = yaml.load(file.read_bytes(), yaml.BaseLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise ConfigError(f"Cannot read {file}: {error}") from None
    if not isinstance(values, dict):
        raise ConfigError(f"{file} must hold keys and values, such as `labels: {{per_day: 5}}`.")
    return values


def _from_pair(pair: str) -> dict[str, Any]:
    key, equals, text = pair.partition("=")
    if not equals:
        raise ConfigError(f"--set needs KEY=VALUE, such as labels.per_day=5, not {pair!r}.")
    *sections, name = key.strip().split(".")
    return reduce(lambda inner, outer: {outer: inner}, reversed(sections), {name: text})


def _merged(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    result = dict(lower)
    for key, value in upper.items():
        both = isinstance(value, dict) and isinstance(lower.get(key), dict)
        result[key] = _merged(lower[key], value) if both else value
    return result


def _explain(model: type[BaseModel], error: Any) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        return f"Unknown setting {name}. Allowed here: {', '.join(_keys(model, error['loc']))}."
    cause = error["msg"].removeprefix("Value error, ")
    if isinstance(error["input"], dict):
        return f"Bad setting {name}: {cause}." if name else f"{cause}."
    return f"Bad value {error['input']!r} for {name}: {cause}."


def _keys(model: Any, path: Sequence[Any]) -> list[str]:
    for step in path[:-1]:
        model = get_args(model)[1] if get_args(model) else model.model_fields[step].annotation
    return list(model.model_fields)
