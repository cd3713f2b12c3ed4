"""Every page that readers browse. Its URL, its links and its caching follow from here.

It is in `benchsite` because some pages join the results with the queue.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from django.http import HttpResponseBase
from django.urls import URLPattern, path

from benchsite.views import home, matrix
from results.pages.answers import (
    accuracy,
    agents,
    catalog,
    choose,
    compare,
    depth,
    efficiency,
    experiments,
    memory,
    quality,
    recall,
    serving,
    sharing,
    swap,
)
from results.pages.answers.parts import Answer
from results.pages.answers.scope import Scope
from results.views import (
    answers,
    audit,
    estimates,
    lab,
    method,
    notes,
    play,
    reports,
    runs,
)


@dataclass(frozen=True)
class ReaderPage:
    name: str  # of its route
    route: str
    view: Callable[..., HttpResponseBase] | None  # None: its app has the route
    tab: str = ""  # its label in its section; without one, only links lead to it
    view_arguments: Mapping[str, object] = field(default_factory=dict)
    # Only a page that shows nothing but the audited record and the queue may be cached.
    cached: bool = False
    shows_queue: bool = False  # so a request or a vote expires its cached copies
    has_a_past: bool = True  # it follows `as_of`, and links to it keep the time
    takes_filters: bool = False  # tabs between two such pages keep the filters

    @property
    def url(self) -> str:
        """The page's address, up to its first parameter if it has any."""
        return "/" + self.route.partition("<")[0]

    def covers(self, request_path: str) -> bool:
        """Return whether a path is this page's, or lies below it."""
        if self.url == "/":
            return request_path == "/"
        return request_path.startswith(self.url)


def question(name: str, ask: Callable[[Scope], Answer], tab: str) -> ReaderPage:
    """Declare a cached page at /NAME/ that shows what `ask` answers, with its CSV."""
    view, arguments = answers.answer_page, {"ask": ask}
    return ReaderPage(name, f"{name}/", view, tab, arguments, True, takes_filters=True)


_WITH_QUEUE = {"cached": True, "shows_queue": True, "takes_filters": True}

# The header links to each section's first page, and its tabs to the others.
SECTIONS = {
    "Results": (
        ReaderPage("results", "", home.results, "Table", {}, **_WITH_QUEUE),
        ReaderPage(
            "matrix", "matrix/", matrix.matrix_page, "Matrix", {}, **_WITH_QUEUE
        ),
        question("models", catalog.every_model, "Models"),
        ReaderPage(
            "machines",
            "hardware/",
            answers.answer_page,
            "Machines",
            {"ask": catalog.every_machine},
            cached=True,
            takes_filters=True,
        ),
        question("compare", compare.comparison, "Compare"),
        ReaderPage("model", "models/<slug:slug>/", answers.model_page, cached=True),
        ReaderPage(
            "hardware", "hardware/<slug:slug>/", answers.hardware_page, cached=True
        ),
        ReaderPage("run", "runs/<int:run_id>/", runs.run_page, cached=True),
        ReaderPage(
            "history", "runs/<int:run_id>/history/", answers.history_page, cached=True
        ),
        ReaderPage("play", "play/", play.play, cached=True),
    ),
    "Choose": (
        question("choose", choose.choose, "Short list"),
        ReaderPage(
            "estimate",
            "estimate/",
            estimates.estimate_page,
            "Estimate",
            cached=True,
            has_a_past=False,
        ),
        ReaderPage(
            "estimate-record",
            "estimate/record/",
            estimates.record_page,
            cached=True,
            has_a_past=False,
        ),
        ReaderPage("reports", "reports/", reports.reports, "Readers' reports"),
    ),
    "Trade-offs": (
        question("depth", depth.depth, "Depth"),
        question("memory", memory.memory, "Memory"),
        question("serving", serving.serving, "Serving"),
        question("sharing", sharing.sharing, "Sharing"),
        question("swap", swap.swap, "Swap"),
        question("efficiency", efficiency.efficiency, "Efficiency"),
        question("quality", quality.quality, "Quality"),
        question("accuracy", accuracy.accuracy, "Accuracy"),
        question("recall", recall.recall, "Recall"),
        question("agents", agents.agents, "Agents"),
        question("experiments", experiments.experiments, "Settings"),
    ),
    "Requests": (
        ReaderPage("queue", "requests/", None, "Queue", has_a_past=False),
        ReaderPage("new-request", "requests/new/", None, "Ask", has_a_past=False),
        ReaderPage("status", "status/", None, "Hosts and jobs", has_a_past=False),
    ),
    "The lab": (
        ReaderPage("notes", "notes/", notes.notes, "Notes", cached=True),
        ReaderPage("roadmap", "roadmap/", None, "Roadmap", has_a_past=False),
        ReaderPage(
            "about", "about/", lab.about, "About", cached=True, has_a_past=False
        ),
        ReaderPage("method", "method/", method.method, "Method"),
        ReaderPage("audit", "audit/", audit.audit_log, "Audit log"),
    ),
}
READER_PAGES = [page for pages in SECTIONS.values() for page in pages]
TABS = [page for page in READER_PAGES if page.tab]
ROUTES_WITH_A_PAST = {
    *(page.name for page in READER_PAGES if page.has_a_past),
    "note",
    "dispute",
    "audit-entry",
    "audit-feed",
    "api-audit-list",
    "api-figures",
    "api-figures-csv",
}


def url_patterns() -> list[URLPattern]:
    return [
        path(page.route, page.view, dict(page.view_arguments), name=page.name)
        for page in READER_PAGES
        if page.view
    ]


def is_cached(request_path: str) -> bool:
    return any(page.cached and page.covers(request_path) for page in READER_PAGES)


def shows_queue(request_path: str) -> bool:
    return any(page.shows_queue and page.covers(request_path) for page in READER_PAGES)
