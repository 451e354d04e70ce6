"""The sliding-window average bandit, for arms that pay less the more they are pulled.

Levine, Crammer and Mannor, "Rotting bandits", NeurIPS 2017.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Generic, TypeVar

Arm = TypeVar("Arm", bound=Hashable)

# σ, the standard deviation of a reward around its arm's mean, for rewards in [0, 1].
NOISE = 0.1


class SWA(Generic[Arm]):
    """Pull every arm M times in turn, then always the arm whose last M rewards are best.

    It learns nothing that it can use before the opening round is over, which takes at least one
    pull per arm. After that it never goes back to an arm until the better ones have rotted.

    >>> bandit = SWA(horizon=8)
    >>> for _ in range(8):
    ...     arm = bandit.choose(["poor", "rich"])
    ...     bandit.record(arm, 0.9 if arm == "rich" else 0.1)
    ...     print(arm[0], end="")
    prprrrrr
    """

    def __init__(self, *, horizon: int, noise: float = NOISE) -> None:
        if horizon < 1:
            raise ValueError(f"horizon must be at least 1 pull, got {horizon}")
        self.horizon, self.noise = horizon, noise
        self.pulls = 0
        self._rewards: dict[Arm, list[float | None]] = {}
        # A pull changes one arm's place in the queue, so the others' are kept.
        self._window = 1
        self._turns: defaultdict[Arm, tuple[int, float]] = defaultdict(lambda: (0, 0.0))

    def window(self, arms: int) -> int:
        """M = ⌈(4·σ·T / K)^(2/3) · ln(√2·T)^(1/3)⌉, for K arms and the horizon T."""
        share = (4 * self.noise * self.horizon / arms) ** (2 / 3)
        return max(1, math.ceil(share * math.log(math.sqrt(2) * self.horizon) ** (1 / 3)))

    def rank(self, arms: Sequence[Arm]) -> list[Arm]:
        """The arms that exist now, the next to pull first. Ties keep the order given."""
        window = self.window(max(len(arms), 1))
        if window != self._window:
            self._window = window
            self._turns.update({arm: self._turn(arm) for arm in self._rewards})
        return sorted(arms, key=self._turns.__getitem__)

    def choose(self, arms: Sequence[Arm]) -> Arm:
        return self.rank(arms)[0]

    def record(self, arm: Arm, reward: float | None) -> None:
        """Count a pull. One that has no reward, or none yet, still uses the arm's turn."""
        self._rewards.setdefault(arm, []).append(reward)
        self._turns[arm] = self._turn(arm)
        self.pulls += 1

    def _turn(self, arm: Arm) -> tuple[int, float]:
        """Sorts the arms that are still opening first, and the others by falling mean reward."""
        rewards = self._rewards[arm]
        if len(rewards) < self._window:
            return len(rewards), 0.0
        # An arm whose last M pulls all lack a reward counts as 0, or it could hold the lead
        # for ever without paying.
        known = [reward for reward in rewards[-self._window :] if reward is not None]
        return self._window, -sum(known) / max(len(known), 1)


class WrappedSWA(Generic[Arm]):
    """The paper's wSWA, for a stream with no end: a fresh SWA for 1, 2, 4, 8, … pulls.

    Each restart forgets every reward, so it only exploits once a horizon exceeds the arms.
    """

    def __init__(self, *, noise: float = NOISE) -> None:
        self._current: SWA[Arm] = SWA(horizon=1, noise=noise)

    @property
    def horizon(self) -> int:
        return self._current.horizon

    def rank(self, arms: Sequence[Arm]) -> list[Arm]:
        return self._current.rank(arms)

    def choose(self, arms: Sequence[Arm]) -> Arm:
        return self._current.choose(arms)

    def record(self, arm: Arm, reward: float | None) -> None:
        self._current.record(arm, reward)
        if self._current.pulls == self.horizon:
            self._current = SWA(horizon=2 * self.horizon, noise=self._current.noise)
