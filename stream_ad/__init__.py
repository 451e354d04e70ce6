"""Anomaly detection for the water and energy meters of a chain of stores.

The names in `__all__` are the Python API, and each loads on first use. All else is private.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "CalibratedDetector": "detectors.calibrated_batch",
    "DomainDetector": "detectors.domain_model",
    "FileOptions": "files.options",
    "FleetDetector": "detectors.fleet",
    "FleetStrategy": "labeling.fleet",
    "MeterKey": "readings.batch",
    "Monitor": "monitor.monitor",
    "OnlineCalibratedDetector": "detectors.calibrated_online",
    "OnlineSSDO": "detectors.ssdo_online",
    "Readings": "readings.batch",
    "Register": "config",
    "SSDO": "detectors.ssdo_batch",
    "SWA": "labeling.swa",
    "Settings": "config",
    "SiteSettings": "config",
    "StreamAdError": "errors",
    "WrappedSWA": "labeling.swa",
    "backtest": "evaluation.backtest",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
