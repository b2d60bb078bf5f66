"""Learn from earlier days and decide later ones, as a backtest and an experiment's sizing do."""
