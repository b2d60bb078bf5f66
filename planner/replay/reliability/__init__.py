"""Whether probabilities can be multiplied by money, judged on cases that no fit has seen."""
