# yaml-language-server: $schema=../planner/scenario.schema.json
#
# Anti-money-laundering alerts. Policy demands some reviews whatever they save. The plan places
# those and spends the time left where it does most good. If the demands do not fit, it says which
# alerts are left over and exits with status 3. Every figure and source is illustrative.
#
#   planner plan planner/examples/aml_alerts.csv -s scenarios/aml_alerts.yaml

name: aml-alerts
currency: EUR
probability: score                 # True of the example. For your own scores, use --history.

assumptions:
  missed_report:
    value: 2500
    range: [500, 20000]            # Wide, because it is a judgement. Try `planner sensitivity`.
    unit: EUR
    source: cost of remediation for each late report
    owner: compliance
    effective: 2027-01-01
  exposure:
    value: 4%
    range: [1%, 10%]
    unit: share of the amount
    source: risk appetite statement
    owner: operational risk
  reported_in_time:
    value: 85%
    range: [70%, 95%]
    unit: share of the loss
    source: quality assurance sample
    owner: compliance
    causal: true

costs:
  miss: (missed_report + exposure * amount) * (2 if politically_exposed else 1)
  review: 3
  false_alarm: 15                  # Asking an honest customer for documents.
  effectiveness: reported_in_time

handling_minutes: 12 + 1.5 * min(transactions, 30)

analysts:
  - name: investigator
    count: 2
    minutes: 400
    speed: 1.2
    catch_rate: 95%
    daily_cost: 420
  - name: triage
    count: 4
    minutes: 400
    handles: not sanctions_match and channel != 'crypto'
    catch_rate: 80%
    daily_cost: 260

rules:
  # Another unit handles staff accounts. The rules that demand reviews leave them out, since no
  # plan could keep two rules that contradict each other.
  - name: staff accounts
    where: segment == 'staff'
    review: none
  - name: sanctions
    where: sanctions_match and segment != 'staff'
    review: all
  - name: exposed persons
    where: politically_exposed and amount >= 10000 and segment != 'staff'
    review: all
  - name: crypto coverage
    where: channel == 'crypto' and segment != 'staff'
    at_least: 12
  - name: card cap
    where: channel == 'card'
    at_most: 20

thresholds: [0.2]
