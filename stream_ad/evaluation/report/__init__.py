"""report.html: a backtest's outcome as one offline page."""

from stream_ad.evaluation.report.page import render_report

__all__ = ["render_report"]
