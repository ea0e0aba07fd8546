"""One page that needs no network and no other file."""

import json
import os
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup

from raydib.analysis import comparison, wording
from raydib.analysis.results import Results
from raydib.analysis.verdict import kind
from raydib.analysis.view import View
from raydib.errors import InputError
from raydib.store.records import now

FILE = "report.html"


def write_report(runs: Sequence[Results], out: str | os.PathLike[str] | None) -> str:
    first = runs[0].folder
    place = f"{first.name.rstrip('/')}/{FILE}" if out is None else str(out)
    if out is not None and not place.lower().endswith((".html", ".htm")):
        raise InputError(f"{place}: the report is one page; name a file such as {FILE}")
    page = render(runs).encode()
    try:
        if out is None:
            first.files.write(FILE, page)
        else:
            Path(out).expanduser().write_bytes(page)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{place}: cannot be written ({cause}); choose another --out") from None
    return place


def render(runs: Sequence[Results]) -> str:
    from raydib.analysis.figures import draw
    from raydib.analysis.figures.front import fronts

    views = [View(results) for results in runs]
    verdicts = [view.verdict for view in views]
    figures = [draw(view.results, view.verdict) for view in views]
    drawn = {f"{k}-{name}": each for k, own in enumerate(figures) for name, each in own.items()}
    if len(views) > 1 and (scored := [view for view in views if view.verdict.best is not None]):
        drawn["fronts"] = fronts([view.name for view in scored], [view.verdict for view in scored])
    data = {
        "figures": {name: json.loads(figure.to_json()) for name, figure in drawn.items()},
        "tables": [view.table() for view in views],
    }
    page = _templates().get_template("report.html")
    return page.render(
        views=views,
        figures=figures,
        data=data,
        leader=comparison.leader(runs, verdicts) if len(runs) > 1 else None,
        cautions=comparison.cautions(runs),
        # As `plotly.offline.get_plotlyjs` finds it, without that module's import of IPython.
        plotly=Markup((files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")),
        made=now()[:16].replace("T", " "),
    )


def notebook_view(results: Results) -> str:
    """No script and no style of its own, so that any notebook shows it."""
    return _templates().get_template("notebook.html").render(view=View(results))


def _with_code(sentence: str) -> Markup:
    parts = sentence.split("`")
    return Markup().join(Markup("<code>%s</code>") % p if k % 2 else p for k, p in enumerate(parts))


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("raydib.analysis", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"wording": wording, "kind": kind}
    templates.filters["with_code"] = _with_code
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates
