"""Small images, to upload."""

from io import BytesIO

from PIL import Image


def encoded(kind="PNG", size=(40, 30), mode="RGB", colour="teal", **options):
    content = BytesIO()
    Image.new(mode, size, colour).save(content, kind, **options)
    return content.getvalue()
