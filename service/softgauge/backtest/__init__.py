"""Backtests: replay a history as if it were live, score the forecasts, and write the report."""
