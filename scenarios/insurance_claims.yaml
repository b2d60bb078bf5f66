# yaml-language-server: $schema=../planner/scenario.schema.json
#
# Motor claims that may be referred for investigation before they are paid. Investigations are
# long and dear, so the plan also decides which kind of investigator is worth sending.
# It needs the columns case_id, score, amount and severity. Every figure and source is illustrative.
#
#   planner plan planner/examples/claims.csv -s scenarios/insurance_claims.yaml

name: insurance-claims
currency: USD
probability: score                 # True of the example. For your own scores, use --history.

assumptions:
  deductible:
    value: 500
    unit: USD
    source: standard policy wording
    owner: underwriting
  denied_share:
    value: 70%
    range: [40%, 90%]
    unit: share of the payout
    source: closed investigations, last four quarters
    owner: special investigations
    causal: true
  delay_cost:
    value: 120
    range: [50, 400]
    unit: USD
    source: complaints and lapses after a delayed honest claim
    owner: claims
    effective: 2027-01-01
  site_visit:
    value: 180
    range: [120, 300]
    unit: USD
    source: travel and assessor's fee
    owner: finance

costs:
  miss: max(amount - deductible, 0)
  review: 25                       # Database searches.
  false_alarm: delay_cost
  effectiveness: denied_share

handling_minutes: 75 if severity in ['Major Damage', 'Total Loss'] else 40

analysts:
  - name: desk
    count: 3
    minutes: {mon: 390, tue: 390, wed: 390, thu: 390, fri: 300}    # A day not named is 0.
    handles: amount <= 25000
    catch_rate: 65%
    daily_cost: 290
  - name: field
    count: 2
    cases: {mon: 3, tue: 3, wed: 3, thu: 3, fri: 2}                # Visits, not minutes, run out.
    handling_minutes: 130
    review_cost: site_visit        # Replaces costs.review.
    catch_rate: 92%
    daily_cost: 410

rules:
  - name: total losses
    where: severity == 'Total Loss'
    at_least: 5                    # Promised to the reinsurer.

thresholds: [0.3, 0.5]

sensitivity:                       # What `planner sensitivity` sweeps by default.
  assumptions.denied_share: [0.4, 0.9, 6]    # From, to, and how many values.
  analysts.field.count: [1, 4, 4]
