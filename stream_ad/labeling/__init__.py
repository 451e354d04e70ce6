"""Which hours to ask about: bandits, rewards and strategies."""
