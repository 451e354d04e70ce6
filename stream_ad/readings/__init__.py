"""From what a meter said to trustworthy consumption."""
