# yaml-language-server: $schema=../../planner/scenario.schema.json
#
# A missed fraud costs a share of its amount.

extends: base.yaml

assumptions:
  loss_share:
    value: 80%
    range: [40%, 100%]
    unit: share of the amount
    source: chargebacks that the issuer does not win back
    owner: finance
    effective: 2027-01-01

costs:
  miss: loss_share * amount
