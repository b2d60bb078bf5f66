# yaml-language-server: $schema=../../planner/scenario.schema.json
#
# Every missed fraud costs the same, so the plan is the day's highest scores.

extends: base.yaml

assumptions:
  average_loss:
    value: 150
    range: [60, 400]
    unit: USD
    source: last year's fraud write-offs, over their number
    owner: finance
    effective: 2027-01-01

costs:
  miss: average_loss
