"""Turns an uploaded image into one that is safe to serve: its pixels, and no more."""

from io import BytesIO
from typing import NamedTuple

from PIL import Image, ImageOps, UnidentifiedImageError

from results.core.errors import RefusalError
from results.core.records import sha256

MAX_MIB = 10
MAX_BYTES = MAX_MIB * 2**20
MAX_MEGAPIXELS = 50
FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
ACCEPT = "image/png,image/jpeg,image/webp,image/gif"  # for a file input
LIMITS = f"PNG, JPEG, WebP or GIF, up to {MAX_MIB} MiB and {MAX_MEGAPIXELS} megapixels."
# A phone's JPEG can be an MPO. All else is written as PNG, which loses nothing.
LOSSY = {"JPEG": "JPEG", "MPO": "JPEG", "WEBP": "WEBP"}
QUALITY = 88
TOO_MANY_PIXELS = f"The image has more than {MAX_MEGAPIXELS} megapixels."


class Picture(NamedTuple):
    content: bytes
    content_type: str
    width: int
    height: int


def reencode(upload: bytes, longest_side: int) -> Picture:
    """Return an image upright, shrunk to fit and without metadata, or refuse it.

    Of an animation, only the first frame is kept.
    """
    if len(upload) > MAX_BYTES:
        raise RefusalError(f"The image is larger than {MAX_MIB} MiB.")
    try:
        original = Image.open(BytesIO(upload), formats=FORMATS)
        if original.width * original.height > MAX_MEGAPIXELS * 10**6:
            raise RefusalError(TOO_MANY_PIXELS)
        image = _pixels_of(original, longest_side)
    except UnidentifiedImageError:
        raise RefusalError(_why_unknown(upload)) from None
    except Image.DecompressionBombError:
        raise RefusalError(TOO_MANY_PIXELS) from None
    except (OSError, SyntaxError, ValueError):  # Pillow raises each for a broken file
        raise RefusalError("The image is damaged or cut short.") from None
    written_as = LOSSY.get(original.format or "", "PNG")
    content = BytesIO()
    image.save(content, written_as, quality=QUALITY)
    return Picture(content.getvalue(), f"image/{written_as.lower()}", *image.size)


def image_key(content: bytes) -> str:
    """Return the name of a stored image, which no other content has."""
    return sha256(content)[:32]


def _pixels_of(original: Image.Image, longest_side: int) -> Image.Image:
    box = (longest_side, longest_side)
    original.draft(None, box)  # a large JPEG is then decoded at a smaller size
    image = ImageOps.exif_transpose(original)
    if image.mode == "I;16":  # converting would clip its greys to white
        image = image.point(lambda grey: grey / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail(box, Image.Resampling.LANCZOS)
    image.info.clear()
    return image


def _why_unknown(upload: bytes) -> str:
    if b"<svg" in upload[:2000].lower():
        return "An SVG can hold scripts, so it is not taken. Export it as a PNG."
    return "The file is not a PNG, JPEG, WebP or GIF image."
