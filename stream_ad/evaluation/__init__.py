"""The backtest, the simulator and their reports."""
