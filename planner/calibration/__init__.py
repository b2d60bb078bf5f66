"""From scores to probabilities, fitted on labelled earlier cases."""

from planner.calibration.calibrator import Calibrator
from planner.calibration.direction import check_direction
from planner.calibration.window import HistoryWindow, calibrate_before

__all__ = ["Calibrator", "HistoryWindow", "calibrate_before", "check_direction"]
