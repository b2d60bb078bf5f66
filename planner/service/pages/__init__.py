"""The pages: Jinja templates over the application object, with htmx and no build step."""

from fastapi import Depends, FastAPI, HTTPException, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from planner.service.pages import analyst, changes, reports, set_up, today, what_if
from planner.service.pages.fields.names import naming_fields
from planner.service.pages.responses import error_page

_ASSETS = {
    ("planner.service.pages", "static"): ("htmx.min.js", "icon.svg", "pages.css", "pages.js"),
    ("planner.report", "templates"): ("report.css", "report.js"),
    ("plotly", "package_data"): ("plotly.min.js",),
}


def add_pages(app: FastAPI) -> None:
    for page in set_up, analyst, today, what_if, reports, changes:
        dependencies = [Depends(naming_fields)]
        app.include_router(page.router, dependencies=dependencies, include_in_schema=False)
    app.mount("/static", _Assets(packages=list(_ASSETS)))
    app.state.error_page = error_page


class _Assets(StaticFiles):
    """Only the listed files. A browser keeps them, but asks each time if they have changed."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if not any(path in names for names in _ASSETS.values()):
            raise HTTPException(404)
        response = await super().get_response(path, scope)
        response.headers["cache-control"] = "no-cache"
        return response
