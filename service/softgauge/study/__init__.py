"""The two forecasting papers' methods, run on a plant's own history."""
