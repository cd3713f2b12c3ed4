"""Measures a server whose answers are known."""

import pytest

from tests.support.answering_server import Answering
from tests.workers.conftest import measured
from workers.contract import JobSpec
from workers.core.config import ServerEntry


@pytest.fixture
def ask(config):
    """Return a function that runs a protocol, and gives its result and the chats."""

    def ask(protocol, replies, server=None, **settings):
        job = JobSpec(model="tiny", quant="AUTO", engine="openai", protocol=protocol)
        with Answering(replies=replies, **server or {}) as answering:
            config.servers = [ServerEntry(url=answering.url)]
            return measured(job, config, **settings), answering.chats

    return ask
