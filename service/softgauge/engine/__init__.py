"""Readings in, forecasts out. The engine is synchronous, and owns no clock, socket or file.

`sensor.Sensor` is its one door. A reading passes through `intake` into the `buffer`, from which the
`forecaster` predicts; `quality` judges the result, `control` advises, and `training` replaces the network
between rows.
"""
