"""How many incidents are real, estimated from answers alone."""

import math
from statistics import NormalDist
from typing import Any

import polars as pl

from stream_ad.labeling.fleet import AUDIT

_CONFIDENCE = 0.95


def audited_precision(questions: pl.DataFrame) -> dict[str, Any] | None:
    """None until an audit has been answered. `unsure` counts neither way."""
    # Only audits are drawn at random. The other arms choose their hours, which would bias it.
    verdicts = questions.filter(arm=AUDIT)["verdict"].to_list()
    confirmed = verdicts.count("anomalous")
    audited = confirmed + verdicts.count("normal")
    if not audited:
        return None
    low, high = wilson_interval(confirmed, audited)
    return {
        "audited": audited,
        "confirmed": confirmed,
        "estimate": confirmed / audited,
        "low": low,
        "high": high,
        "confidence": _CONFIDENCE,
    }


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Unlike the normal approximation, it stays wide when a few answers all agree."""
    z = NormalDist().inv_cdf((1 + _CONFIDENCE) / 2)
    centre = successes + z**2 / 2
    reach = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    scale = trials + z**2
    return max((centre - reach) / scale, 0.0), min((centre + reach) / scale, 1.0)
