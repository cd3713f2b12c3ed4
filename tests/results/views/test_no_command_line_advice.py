"""No message on a page tells its reader to use a command-line option."""

import ast
import re
from pathlib import Path

import pytest

import results
from results.models import Report
from tests.support.import_page import ImportPage
from tests.support.pages import html_of, words

OPTION = re.compile(r"--(set|adopt|plan|write-plan|correct|as-new|dry-run)\b")
TROUBLED = [
    "Model,GPU,Prefill,Speed\nTiny,A,900,54.6",
    "Model,GPU,Speed\nTiny,A,54.6",
    "Model,Decode\nTiny,54.6",
    'Model,GPU,Prefill\nTiny,A,"1,252"',
    "Model,GPU,Decode,Date\nTiny,A,54.6,03/04/2026",
    "Model,GPU,Decode\nTiny,A,54.6\n,B,40.1",
    "Model,GPU,Decode,Source\nTiny,A,54.6,a forum",
    "model,hardware,metric,value,colour\nTiny,A,decode_tps,54.6,red",
]


def messages_on(page):
    return " ".join(words(each) for each in page.select(".errorlist, .notice"))


@pytest.mark.django_db
def test_pages_give_the_cause_and_no_option(admin_client):
    said = []
    for text in TROUBLED:
        form = ImportPage(admin_client)
        form.paste(text)
        report = Report.objects.create(content=text.encode())
        decide = f"/reports/{report.pk}/moderate/"
        pages = [
            form.page,
            html_of(admin_client.post("/reports/", {"output": text})),
            html_of(admin_client.post(decide, {"decision": "accept"}, follow=True)),
        ]
        said += [messages_on(page) for page in pages]
    assert sum("ambiguous" in text for text in said) >= 3
    assert [text for text in said if re.search(r"--\w", text)] == []


def causes_in(tree):
    """Yield what a module gives as the cause of a refusal or a warning."""
    for call in ast.walk(tree):
        if isinstance(call, ast.Call):
            name = ast.unparse(call.func)
            if re.search(r"(Error|refusal|warn|warnings\.append)$", name):
                yield from call.args[:1]
            yield from (each.value for each in call.keywords if each.arg == "text")


def test_only_advice_names_an_option():
    causes = []
    for path in Path(results.__file__).parent.rglob("*.py"):
        if "management" not in path.parts:
            causes += map(ast.unparse, causes_in(ast.parse(path.read_text())))
    assert len(causes) > 100
    assert [cause for cause in causes if OPTION.search(cause)] == []
