"""What search engines and link previews are told of a page."""

from collections.abc import Sequence

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.text import Truncator

from results.pages.sentences import Sentence
from results.queries.lab import this_lab

LONGEST_SUMMARY = 400


def summary(sentences: Sequence[Sentence], otherwise: str) -> str:
    text = " ".join(map(str, sentences)) or otherwise
    return Truncator(text).chars(LONGEST_SUMMARY)


def dataset(
    request: HttpRequest, name: str, description: str, query: str = ""
) -> dict[str, object]:
    """Describe the figures that the API gives for a query, in schema.org's terms."""
    site, lab = settings.SITE_URL, this_lab()
    formats = {"text/csv": "api-figures-csv", "application/json": "api-figures"}
    return {
        "@context": "https://schema.org",
        "@type": "Dataset",
        "name": name,
        "description": f"Benchmark figures, each with its raw data. {description}",
        "url": site + request.path,
        "publisher": {"@type": "Organization", "name": lab.name, "url": site},
        "isAccessibleForFree": True,
        **({"license": lab.licence.url} if lab.licence else {}),
        "distribution": [
            {
                "@type": "DataDownload",
                "encodingFormat": kind,
                "contentUrl": f"{site}{reverse(route)}{query}",
            }
            for kind, route in formats.items()
        ],
    }
