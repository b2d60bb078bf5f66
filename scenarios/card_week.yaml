# yaml-language-server: $schema=../planner/scenario.schema.json
#
# The card-fraud team over a working week, in which cases can wait, one customer's payments are
# looked at together, and a little time goes to a random sample. docs/guides/week.md walks through it.
#
#   planner plan planner/examples/week/mon.csv -s scenarios/card_week.yaml

extends: card_fraud.yaml
name: card-week

analysts:
  - name: senior
    minutes: {mon: 240, tue: 240, wed: 240, thu: 240, fri: 180}
  - name: associate
    minutes: {mon: 210, tue: 210, wed: 210, thu: 210, fri: 210}

backlog:
  days: 0 if channel == 'atm' else 2    # Cash is gone by tonight. Other payments take two days to settle.
  decay: 5%

bundle: {by: customer_id, extra_minutes: 0.3}

audit: {share: 5%, seed: 1}
