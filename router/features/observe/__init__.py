"""Monitors the router through its event table, and reports what it finds. No model is involved.

Events are counted into metric rows (`rollup`, `metric_rows`). A `snapshot` of those rows gives the
twelve `indicators`, and `anomalies` checks them against their limits. `monitor` does that at an
interval, sends alerts, and proposes a change (`advice`) that the user may approve (`actions`,
`setting_change`).
"""
