"""From scores to probabilities, fitted on labelled earlier cases."""

from planner.calibration.fit import Calibration, label_weights
from planner.calibration.window import HistoryWindow, calibrate_before

__all__ = ["Calibration", "HistoryWindow", "calibrate_before", "label_weights"]
