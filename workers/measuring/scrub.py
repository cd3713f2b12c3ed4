"""Keeps a host's secrets and folders out of what it sends."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from workers.contract.deriving.configs import OPTION, options_of
from workers.core.config import HostConfig
from workers.shared.secrets import PLACEHOLDER, scrub_log

SECRET_VARIABLE = re.compile(r"TOKEN|SECRET|PASSWORD|API_?KEY")
# The name of an engine's option or variable. MAX_TOKENS and TOKENIZER are not secret.
SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:(?:api)?keys?|token|secret|pass(?:word|wd)?|auth|credentials?)$"
    r"|(?:^|[_-])secret[_-]",
    re.IGNORECASE,
)
MIN_SECRET_LENGTH = 8
FOLDERS = re.compile(
    r"""
    (?<![\w.:/<>~-]) (?<!POST[ ]) (?<!GET[ ])  # not inside a URL or a request's line
    (?:/[\w.@+~-]+)+ /                         # the folders of an absolute path
    (?=[\w.@+~-])                              # its last part, which stays
    """,
    re.VERBOSE,
)
# A model's words never saw the host, and a path in them is part of the work.
MODEL_WORDS = ("prompt", "answer", "expected", "text")


class Scrubber:
    """Removes what looks like a credential, and what this host knows to be private."""

    def __init__(self, config: HostConfig) -> None:
        self._secrets = _longest_first(_known_secrets(config))
        self._folders = _longest_first(_known_folders(config))

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, PLACEHOLDER)
        for folder in self._folders:
            text = re.sub(rf"(?<![\w.-]){re.escape(folder)}(?![\w.-])", "/host", text)
        return FOLDERS.sub("", scrub_log(text))

    def value(self, value: object) -> object:
        """Scrub every string in a JSON value, except a model's words."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.value(item) for item in _without_secret_options(value)]
        if isinstance(value, dict):
            scrubbed = {}
            for key, item in value.items():
                if key == "environment" and isinstance(item, dict):
                    item = _without_secret_variables(item)
                scrubbed[key] = item if key in MODEL_WORDS else self.value(item)
            return scrubbed
        return value


def _without_secret_options(arguments: list[Any]) -> list[Any]:
    """Replace the values of a command line's secret options, however short."""
    kept = []
    is_secret = False
    for word in arguments:
        if isinstance(word, str) and (option := OPTION.fullmatch(word)):
            is_secret = bool(SECRET_NAME.search(option[1]))
            if is_secret and option[2]:
                word = word.removesuffix(option[2]) + PLACEHOLDER
        elif is_secret and isinstance(word, str):
            word = PLACEHOLDER
        kept.append(word)
    return kept


def _without_secret_variables(environment: dict[str, str]) -> dict[str, str]:
    return {
        name: PLACEHOLDER if SECRET_NAME.search(name) else value
        for name, value in environment.items()
    }


def _known_secrets(config: HostConfig) -> list[str]:
    secrets = [config.token, config.broker]
    secrets += [server.api_key for server in config.servers]
    if config.judge:
        secrets.append(config.judge.api_key)
    for variant in config.variants.values():
        arguments = variant.arguments + (variant.bench_arguments or [])
        for name, values in options_of(arguments).items():
            if SECRET_NAME.search(name):
                secrets += values
        for name, value in variant.environment.items():
            if SECRET_NAME.search(name):
                secrets.append(value)
    for name, value in os.environ.items():
        if SECRET_VARIABLE.search(name):
            secrets.append(value)
    return [secret for secret in secrets if len(secret) >= MIN_SECRET_LENGTH]


def _known_folders(config: HostConfig) -> list[str]:
    """Return the host's folders, which may have spaces that FOLDERS would stop at."""
    folders = [config.cache, config.home, Path.home()]
    folders += [engine.path for engine in config.engines]
    folders += [weights.path.parent for weights in config.weights]
    return [str(folder) for folder in folders if folder != folder.parent]


def _longest_first(texts: Iterable[str]) -> list[str]:
    return sorted(set(texts), key=len, reverse=True)
