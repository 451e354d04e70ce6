"""Validated settings, and the register of stores and meters."""

from stream_ad.config.load import load_settings, validated
from stream_ad.config.settings import DetectorSettings, IncidentSettings, LabelSettings, Settings
from stream_ad.config.stores import MeterSettings, MeterSpec, Register, SiteSettings, StoreSettings
from stream_ad.config.units import Unit

__all__ = [
    "DetectorSettings",
    "IncidentSettings",
    "LabelSettings",
    "MeterSettings",
    "MeterSpec",
    "Register",
    "Settings",
    "SiteSettings",
    "StoreSettings",
    "Unit",
    "load_settings",
    "validated",
]
