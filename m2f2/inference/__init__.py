"""From files to reports: prediction, calibration, decision rules and track aggregation."""
