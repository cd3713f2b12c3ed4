"""What the lab says of itself."""

from typing import NamedTuple

from django.db import models


class Licence(NamedTuple):
    name: str
    url: str


LICENCES = {
    "CC0-1.0": Licence("CC0 1.0", "https://creativecommons.org/publicdomain/zero/1.0/"),
    "CC-BY-4.0": Licence("CC BY 4.0", "https://creativecommons.org/licenses/by/4.0/"),
    "CC-BY-SA-4.0": Licence(
        "CC BY-SA 4.0", "https://creativecommons.org/licenses/by-sa/4.0/"
    ),
    "CC-BY-NC-4.0": Licence(
        "CC BY-NC 4.0", "https://creativecommons.org/licenses/by-nc/4.0/"
    ),
    "ODC-By-1.0": Licence("ODC-By 1.0", "https://opendatacommons.org/licenses/by/1-0/"),
    "ODbL-1.0": Licence("ODbL 1.0", "https://opendatacommons.org/licenses/odbl/1-0/"),
}


class LabProfile(models.Model):
    """The table's one row. Pages read it through `results.queries.lab.this_lab`."""

    name = models.CharField(max_length=80, blank=True)
    headline = models.CharField(max_length=120, blank=True)
    introduction = models.TextField(max_length=600, blank=True)
    contact = models.CharField(max_length=200, blank=True)
    licence = models.CharField("data licence", max_length=20, blank=True)
    about = models.TextField("about page", max_length=20_000, blank=True)
    logo = models.BinaryField(default=b"")
    logo_type = models.CharField(max_length=20, blank=True)
    logo_digest = models.CharField(max_length=64, blank=True)
    former_names = models.JSONField(
        default=list, help_text="A file that names one of these is still this lab's."
    )

    def __str__(self) -> str:
        return self.name

    @classmethod
    def stored(cls) -> "LabProfile":
        """Return the row without its logo, or a blank one on a site that has none."""
        return cls.objects.defer("logo").first() or cls(pk=1)
