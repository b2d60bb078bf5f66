# yaml-language-server: $schema=../../planner/scenario.schema.json
#
# What the three views of a missed fraud share. docs/guides/cost-scenarios.md walks through the study.
# It needs the columns case_id, score and amount. Every figure and source is illustrative.

currency: USD
probability: score

assumptions:
  customer_friction:
    value: 4
    range: [1, 12]
    unit: USD
    source: contact-centre cost of a held payment
    owner: customer care
    effective: 2027-01-01

costs:
  review: 6
  false_alarm: customer_friction

capacity: {cases: 40}    # A hard limit, each day.
