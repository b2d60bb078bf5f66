"""`planner serve`: the queue behind HTTP. Costs, limits, policies and figures are the library's.

A request goes down this list.

    server, app, guards, access    start-up, errors, limits on size, and who is calling
    api, pages/                    the routes, each of which calls one method of `Service`
    service, views                 those methods, and what they answer
    intake, work, labels, versions what changes the queue: cases, leases, labels and the scenario
    overview, what_if, results/    what only reads it
    replica, upkeep                this server's copy of the open cases, and time passing
    desks/, forecast, reading      stored cases handed to the library, and its decisions back
    store, schema, records         the database
"""
