"""Detectors by name. Each is imported on use, because river and scikit-learn are slow to load."""

from functools import partial

from stream_ad.config import Settings
from stream_ad.detectors.domain_model import DomainDetector
from stream_ad.detectors.interface import Detector


def make_detector(settings: Settings) -> Detector:
    match settings.detector.name:
        case "fleet":
            from stream_ad.detectors.fleet import FleetDetector

            return FleetDetector()
        case "ssdo":
            from stream_ad.detectors.ssdo import fit_isolation_forest

            return DomainDetector(fit=fit_isolation_forest, seed=settings.seed)
        case "hst":
            from stream_ad.detectors.hst import fit_half_space_trees

            return DomainDetector(fit=fit_half_space_trees, seed=settings.seed)
        case "calibrated":
            from stream_ad.detectors.calibrated_prior import fit_calibrated

            fit = partial(fit_calibrated, nu=settings.detector.nu)
            return DomainDetector(fit=fit, seed=settings.seed)
