"""A clock, a small team and its cases, for which every answer can be worked out on paper."""

import datetime

from fastapi.testclient import TestClient

from planner.service.app import create_app

LEAD = "the-lead's-token"
MONDAY_AT_NINE = datetime.datetime(2027, 1, 11, 9, tzinfo=datetime.UTC).timestamp()

DAILY = {
    "probability": "score",
    "costs": {"miss": "amount", "review": 1},
    "handling_minutes": 10,
    "analysts": [{"name": "ana", "minutes": 20}, {"name": "bo", "minutes": 10}],
}
LIVE = DAILY | {"deadline": {"minutes": 60}, "analysts": [{"name": "ana"}, {"name": "bo"}]}


class Clock:
    now = MONDAY_AT_NINE

    def __call__(self):
        return self.now

    def wait(self, minutes=0, days=0):
        self.now += 60 * minutes + 86_400 * days


def case(number, amount=100, **columns):
    """A review of it is expected to save half its amount, less 1."""
    return {"case_id": f"c{number}", "score": 0.5, "amount": amount, **columns}


def cases(*amounts):
    return [case(number, amount) for number, amount in enumerate(amounts, 1)]


def client(service, token=LEAD):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return TestClient(create_app(service, upkeep=False), headers=headers, follow_redirects=False)


def bearer(service, name, role="analyst"):
    return {"Authorization": f"Bearer {service.issue('token', name, role, 'lead')[1]}"}


def work_all(service, analyst, outcome="negative"):
    done = []
    while len(done) < 1000 and (given := service.next(analyst)):
        done.append(service.outcome(given.case_id, analyst, outcome).case_id)
    return done


def logged(service, event):
    return [each.case_id for each in service.events(most=10**6) if each.event == event]
