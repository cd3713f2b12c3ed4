"""The addresses of the pages that answer a question from the results alone."""

from benchsite.reader_pages import READER_PAGES
from results.views.answers import answer_page

QUESTIONS = [page.url for page in READER_PAGES if page.view is answer_page]
# The sample has no run of the protocols that these are about.
_UNSAMPLED = ("/sharing/", "/swap/", "/accuracy/", "/recall/", "/agents/")
SAMPLED_QUESTIONS = [url for url in QUESTIONS if url not in _UNSAMPLED]
