"""The addresses of the pages that answer a question from the results alone."""

from benchsite.reader_pages import READER_PAGES
from results.views.answers import answer_page

QUESTIONS = [page.url for page in READER_PAGES if page.view is answer_page]
