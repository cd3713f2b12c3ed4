"""Takes credentials out of text that is about to become public."""

import re

PLACEHOLDER = "[secret]"


def _pattern(*, before: str, credential: str) -> re.Pattern[str]:
    """Return a pattern for a credential and for the text that gives it away."""
    parts = f"(?P<before>{before}) (?P<credential>{credential})"
    return re.compile(parts, re.IGNORECASE | re.VERBOSE)


_SETTING_NAME = r"""(?:
    api[_-]?keys?
    | secret (?! [\w.-]{0,60} \d[bm]\b) (?:[_-]\w{1,20}){0,3}  # Secret-9B is a model
    | passw(?:or)?d
    | access[_-]key
    | authorization
    | (?:hf|hub|auth|access|api|admin) [_-]token
)"""
_FLAG_NAME = r"--(?:api-key|hf-token|token|password)"
_QUOTE = r"""\\?["']"""  # escaped, if the text is itself inside a JSON string
_ASSIGNMENT = r"""\\?["']? \s{0,9} [=:] \s{0,9}"""
_COMMA = r"""\\?["']? \s{0,9} , \s{0,9}"""
_WRAPPER = r"(?: SecretStr\( | \[\s{0,20} )"
_NOT_BLANK = r"(?! (?:none|null|true|false|empty)\b | \[secret )"
_UP_TO_A_QUOTE = rf"""{_NOT_BLANK} [^"'\\\n]{{4,}} (?={_QUOTE})"""

# "api_key": "..."
QUOTED_SETTING = _pattern(
    before=f"{_SETTING_NAME} {_ASSIGNMENT} {_WRAPPER}? {_QUOTE}",
    credential=_UP_TO_A_QUOTE,
)
# "--api-key", "..." in a list of arguments, or ("password", "...") as a pair or a row.
# The name must be a whole cell of one of those, since any table has commas.
LISTED_SETTING = _pattern(
    before=rf"""(?: (?<![\w-]) -[\w-]{{0,40}}?
        | (?: (?m:^) | [(\[] ) (?:{_QUOTE})? \w{{0,40}}? )
        {_SETTING_NAME} {_COMMA} {_WRAPPER}? {_QUOTE}""",
    credential=_UP_TO_A_QUOTE,
)
# Bearer ..., with a digit in it, which tells it from a word
AUTHORIZATION_HEADER = _pattern(
    before=r"\b (?:bearer|basic) [ ]",
    credential=r"(?=[\w.~+/=-]{0,200}\d) [\w.~+/=-]{8,}",
)
# password=... or --token ...
UNQUOTED_SETTING = _pattern(
    before=f"""{_SETTING_NAME} [ ]?[=:][ ]? | {_FLAG_NAME} [ ] ['"]?""",
    credential=rf"{_NOT_BLANK} (?!bearer[ ]) [\w.~+/=!@#$%^&*-]{{4,}}",
)
# redis://user:...@host
PASSWORD_IN_URL = _pattern(
    before=r':// [^/:@\s"]{0,100} :',
    credential=r'(?!\[secret) [^/@\s"]{1,200} (?=@)',
)
PROVIDER_TOKEN = _pattern(
    before=r"\b",
    credential=r"""(?:
        sk-[\w-]{16,}               # OpenAI and others
        | hf_[a-z0-9]{20,}          # Hugging Face
        | nvapi-[\w-]{20,}          # NVIDIA
        | gh[pousr]_[a-z0-9]{20,}   # GitHub
    )""",
)
# api_key=..., however short the key is and however it is quoted
ENGINE_KEY = _pattern(
    before=r"""(?:api[_-]key|hf[_-]token) ["']? [=:] [ ]? \[? ["']?""",
    credential=r"(?!none|null|secret\]) [\w.~+/-]+",
)
# A setting's name and a comma, wherever they stand
ENGINE_LIST = _pattern(
    before=f"{_SETTING_NAME} {_COMMA} {_WRAPPER}? {_QUOTE}", credential=_UP_TO_A_QUOTE
)

PATTERNS = [
    QUOTED_SETTING,
    LISTED_SETTING,
    AUTHORIZATION_HEADER,
    UNQUOTED_SETTING,
    PASSWORD_IN_URL,
    PROVIDER_TOKEN,
]

# Every pattern needs one of these. Most large files have none, and this is far quicker.
HINT = re.compile(
    r"key|secret|passw|authoriz|[_-]token\b|bearer |basic |://|sk-|hf_|nvapi-|gh._"
)


def scrub_text(text: str) -> str:
    """Replace whatever looks like a credential in a text that a person has sent."""
    if HINT.search(text.lower()):
        for pattern in PATTERNS:
            text = pattern.sub(rf"\g<before>{PLACEHOLDER}", text)
    return text


def scrub_log(text: str) -> str:
    """Replace all that `scrub_text` does, and any key among an engine's settings.

    An engine prints its real settings, so in its log even a short word is a real key.
    """
    if not HINT.search(text.lower()):
        return text
    # Every pattern sees the whole text, so that none hides a credential from another.
    spans = []
    for pattern in [*PATTERNS, ENGINE_KEY, ENGINE_LIST]:
        spans += [found.span("credential") for found in pattern.finditer(text)]
    pieces = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += [text[position:start], PLACEHOLDER]
        position = max(position, end)
    return "".join(pieces) + text[position:]
