from io import BytesIO

import pytest
from PIL import ExifTags, Image, PngImagePlugin

from results.core import images
from results.core.errors import RefusalError
from results.core.images import reencode
from tests.support.images import encoded


def opened(picture):
    return Image.open(BytesIO(picture.content))


@pytest.mark.parametrize(
    ("kind", "content_type"),
    [("PNG", "png"), ("JPEG", "jpeg"), ("WEBP", "webp"), ("GIF", "png")],
)
def test_an_image_is_shrunk_to_fit_and_never_enlarged(kind, content_type):
    upload = encoded(kind, (400, 100))
    picture = reencode(upload, 200)
    assert picture[1:] == (f"image/{content_type}", 200, 50)
    assert opened(picture).get_format_mimetype() == picture.content_type
    assert opened(reencode(upload, 800)).size == (400, 100)


def test_a_photo_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Artist] = "secret"
    upload = encoded("JPEG", (40, 10), exif=exif, comment="secret") + b"secret"
    picture = reencode(upload, 100)
    assert (picture.width, picture.height) == (10, 40)
    assert b"secret" not in picture.content


def test_a_png_keeps_its_transparency_and_loses_its_text():
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", "secret")
    upload = encoded(mode="RGBA", colour=(1, 2, 3, 4), pnginfo=text)
    picture = reencode(upload, 100)
    assert opened(picture).getpixel((0, 0)) == (1, 2, 3, 4)
    assert b"secret" not in picture.content


def test_sixteen_bit_grey_stays_grey():
    picture = reencode(encoded(mode="I;16", colour=0x8000), 100)
    assert opened(picture).getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize(
    ("upload", "cause"),
    [
        (b'<?xml version="1.0"?><svg></svg>', "SVG"),
        (b"", "not a PNG"),
        (encoded("TIFF"), "not a PNG"),
        (encoded(size=(300, 300))[:-200], "damaged"),
        (encoded(size=(8000, 7000), mode="1", colour=0), "50 megapixels"),
        (bytes(images.MAX_BYTES + 1), "10 MiB"),
    ],
    ids=["svg", "empty", "tiff", "cut", "pixels", "bytes"],
)
def test_a_refusal_names_its_cause(upload, cause):
    with pytest.raises(RefusalError, match=cause):
        reencode(upload, 100)
