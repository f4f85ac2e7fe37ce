"""`softgauge report`: how the forecasts that were really served did, from the state folder."""
