"""Units of amount (L, kWh) and of rate (L/s, kW)."""

from dataclasses import dataclass

_LITRES = {
    "mL": 0.001,
    "dL": 0.1,
    "L": 1.0,
    "hL": 100.0,
    "m3": 1000.0,
    "gal": 3.785411784,
    "ft3": 28.316846592,
    "ccf": 2831.6846592,
}
_ENERGIES = ("Wh", "kWh", "MWh", "MJ", "GJ", "therm")
_POWERS = {"W": "Wh", "kW": "kWh", "MW": "MWh"}
_SECONDS = {"s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}


@dataclass(frozen=True)
class Unit:
    amount: str
    """The unit of totals: L for both L and L/s."""
    per_seconds: float | None
    """The length of a rate's unit of time, or None for an amount."""

    @classmethod
    def parse(cls, text: str) -> "Unit":
        amount, slash, period = text.replace("³", "3").replace(" ", "").lower().partition("/")
        amounts = {name.lower(): name for name in (*_LITRES, *_ENERGIES)}
        powers = {name.lower(): energy for name, energy in _POWERS.items()}
        if amount in powers and not slash:
            return cls(powers[amount], _SECONDS["h"])
        if amount in amounts and (period in _SECONDS or not slash):
            return cls(amounts[amount], _SECONDS.get(period))
        raise ValueError(
            f"use one of {', '.join(amounts.values())}; or for a rate {', '.join(_POWERS)}, "
            f"or one of the former per {', '.join(_SECONDS)}, as in L/s"
        )

    @property
    def litres(self) -> float | None:
        """Litres in one unit of amount, or None for energy."""
        return _LITRES.get(self.amount)

    @property
    def hourly(self) -> str:
        """How to write an hour's use as a flow: L/h, kW."""
        powers = {energy: power for power, energy in _POWERS.items()}
        return powers.get(self.amount, f"{self.amount}/h")
