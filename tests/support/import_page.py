"""Fills in the import page and sends it, as a browser without JavaScript would."""

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support.pages import html_of, words


class ImportPage:
    def __init__(self, client):
        self.client = client
        self._show(client.get("/import/"))

    def _show(self, response):
        self.page = html_of(response)
        self.fields = {}
        for control in self.page.select("form.import :is(input, select, textarea)"):
            value = _value_of(control)
            if value is not None:
                self.fields[control["name"]] = value

    @property
    def errors(self):
        return " ".join(words(item) for item in self.page.select("[role=alert] li"))

    def _name(self, label, nth=0):
        """Return the name of a labelled field. The page's own come before a table's."""
        found = self.page.select("form.import label")
        found = [each for each in found if words(each).startswith(label)]
        found.sort(key=lambda each: bool(each.find_parent(class_="table-plan")))
        inside = found[nth].select_one("input, select, textarea")
        return (inside or self.page.find(id=found[nth]["for"]))["name"]

    def value(self, label):
        return self.fields[self._name(label)]

    def fill(self, label, value, nth=0):
        self.fields[self._name(label, nth)] = value

    def paste(self, text):
        self.fields["pasted"] = text.replace("\n", "\r\n")
        self.press("Preview")

    def upload(self, text):
        content = text.encode() if isinstance(text, str) else text
        self.press("Preview", files=SimpleUploadedFile("a.csv", content))

    def press(self, label, **files):
        again = f"{label} again"
        buttons = self.page.select("form.import button")
        button = next(each for each in buttons if words(each) in (label, again))
        pressed = (
            {button["name"]: button.get("value", "")} if button.get("name") else {}
        )
        response = self.client.post("/import/", self.fields | pressed | files)
        if response.status_code == 200 and "html" in response["Content-Type"]:
            self._show(response)
        return response


def _value_of(control):
    if control.name == "textarea":
        return control.text.removeprefix("\n")
    if control.name == "select":
        option = control.select_one("option[selected]") or control.option
        return option.get("value", option.text)
    if control["type"] == "checkbox":
        return "on" if control.has_attr("checked") else None
    return None if control["type"] == "file" else control.get("value", "")
