# yaml-language-server: $schema=../planner/scenario.schema.json
#
# Card payments held by a fraud model. A small team can look at only a few of them, so the plan
# weighs how likely each is to be fraud against how much it would lose and how long it takes.
# It needs the columns case_id, score and amount. Every figure and source is illustrative.
#
#   planner plan planner/examples/card_cases.csv -s scenarios/card_fraud.yaml

name: card-fraud
currency: USD

# The example's score is a calibrated probability. If yours may not be, remove this line and
# give --history, so that it is calibrated on earlier outcomes.
probability: score

assumptions:
  chargeback_fee:
    value: 15
    range: [10, 40]
    unit: USD
    source: acquirer contract
    owner: finance
    effective: 2027-01-01
  recovery:
    value: 90%
    range: [60%, 100%]
    unit: share of the loss
    source: payments stopped in time, out of those confirmed as fraud
    owner: fraud operations
    causal: true    # Labels say which payments were fraud, not what a review would have saved.
  customer_friction:
    value: 4
    range: [1, 12]
    unit: USD
    source: contact-centre cost of a held payment
    owner: customer care

costs:
  miss: amount + chargeback_fee
  review: 1                        # Look-up fees. Wages are paid anyway, and go in daily_cost.
  false_alarm: customer_friction
  effectiveness: recovery

handling_minutes: 4 + log1p(amount)    # Larger payments get a longer look.

analysts:
  - name: senior
    minutes: 240                   # Time on this queue, not the whole shift.
    speed: 1.25
    catch_rate: 97%
    daily_cost: 260
  - name: associate
    count: 2                       # associate-1 and associate-2
    minutes: 210
    handles: amount <= 2000        # Their approval limit.
    catch_rate: 90%
    daily_cost: 150

rules:
  - name: large payments
    where: amount > 5000
    review: all

thresholds: [0.5]                  # The rule in use today, to compare against.
