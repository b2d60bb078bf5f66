# yaml-language-server: $schema=../planner/scenario.schema.json
#
# An online shop. Each order is passed or held as it is paid, and a held one must be reviewed before
# it ships. Fraud comes in bursts. docs/guides/live.md walks through it.
#
#   planner backtest planner/examples/orders.csv.gz -s scenarios/orders_live.yaml

name: orders-live
currency: USD
columns: {date: paid_at}
timezone: America/New_York              # The file's times are in UTC, and the shifts are local.
probability: score

costs:
  miss: amount + 15
  review: 1
  false_alarm: 2
  expiry: 3                             # An order that was held for nothing ships late.

handling_minutes: 8 + log1p(amount)

deadline:
  minutes: 60 if shipping == 'express' else 180

analysts:
  - {name: early, shift: "07:00-11:30, 12:00-15:00", daily_cost: 240}
  - {name: late, shift: "14:00-18:00, 18:30-22:00", daily_cost: 240}

thresholds: [0.1]
