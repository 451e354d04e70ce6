"""Detectors by name. Each is imported on use, because river and scikit-learn are slow to load."""

from stream_ad.config import Settings
from stream_ad.detectors.interface import Detector


def make_detector(settings: Settings) -> Detector:
    from stream_ad.detectors.fleet import FleetDetector

    return FleetDetector(seed=settings.seed)
