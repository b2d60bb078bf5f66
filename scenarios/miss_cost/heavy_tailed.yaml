# yaml-language-server: $schema=../../planner/scenario.schema.json
#
# A large fraud costs more than its amount, in follow-on attacks and lost customers, and a review
# recovers only part of any loss.

extends: base.yaml

assumptions:
  tail_starts:
    value: 500
    range: [200, 2000]
    unit: USD
    source: amount above which a fraud opens an investigation
    owner: risk
    effective: 2027-01-01
  tail_multiple:
    value: 3
    range: [0, 6]
    unit: USD lost for each USD above that
    source: follow-on losses of investigated frauds
    owner: risk
    effective: 2027-01-01
  recovery:
    value: 50%
    range: [20%, 80%]
    unit: share of the loss
    source: payments stopped in time, out of those confirmed as fraud
    owner: fraud operations
    effective: 2027-01-01
    causal: true    # Labels say which payments were fraud, not what a review would have saved.

costs:
  miss: amount + tail_multiple * max(amount - tail_starts, 0)
  effectiveness: recovery
