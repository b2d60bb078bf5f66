"""What the service is measured against: a FastAPI route that makes one committed insert."""

import json
import socket
from typing import Any

import sqlalchemy as sa
import uvicorn
from fastapi import FastAPI


def serve_bare(url: str) -> None:
    engine, app = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:")), FastAPI()
    table = sa.Table("bare", sa.MetaData(), sa.Column("row", sa.Text))
    if engine.name == "sqlite":  # As the service has it. FULL is SQLite's own default.
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    table.create(engine, checkfirst=True)

    @app.post("/api/cases")
    def add(cases: list[dict[str, Any]]) -> dict[str, bool]:
        with engine.begin() as connection:
            connection.execute(table.insert(), {"row": json.dumps(cases)})
        return {"stored": True}

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
