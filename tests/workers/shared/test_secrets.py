"""Credentials are taken out of uploads and of logs, and nothing else is."""

import pytest

from workers.shared.secrets import scrub_log, scrub_text

# Each is a text with a gap, and the credential that fills the gap.
CREDENTIALS = [
    ('{"api_key": "%s"}', "two words"),
    (r'"{\"password\": \"%s\"}"', "hunter2"),
    ("'password': SecretStr('%s')", "hunter2"),
    ("api_keys=['%s']", "hunter2"),
    ("['--api-key', '%s']", "hunter2"),
    ('["serve", "--admin-api-key",\n "%s", "-v"]', "hunter2"),
    ("[('port', 1), ('db_password', '%s')]", "hunter2"),
    ('port,"1"\napi_key,"%s"\n', "hunter2"),
    ("AWS_SECRET_ACCESS_KEY=%s", "abc/def+ghi"),
    ("api_key=%s", "ab!cd#ef"),
    ("serve --hf-token %s --port 1", "hunter2"),
    ("Authorization: Bearer %s", "abcdefg1"),
    ("redis://:%s@127.0.0.1/0", "hunter2"),
    ("with %s.", "sk-" + "a" * 16),
    ("with %s.", "hf_" + "a" * 20),
    ("with %s.", "nvapi-" + "a" * 20),
    ("with %s.", "ghp_" + "a" * 20),
]
ENGINE_KEYS = [
    ("api_key=%s port=1", "abc"),
    ("api_key='%s'", "EMPTY"),
    ("api-key: [%s]", "hunter2"),
    ('"hf_token": %s,', "123456"),
    ("['-e', 'API_KEY', '%s']", "hunter2"),
    ("cut off at api_key='%s", "hunter2"),
]
HARMLESS = [
    "api_key=None, hf_token=null",
    "max_tokens=128 eos_token='</s>' n_embd_head_k = 128",
    "basic arithmetic",
    '"Secret-9B","RTX 4090","88.2"',
    "Secret-Coder-1.5B: 88.25 tok/s",
    "http://127.0.0.1:8000/v1",
    "api_key=[secret]",
]


@pytest.mark.parametrize("scrub", [scrub_text, scrub_log])
@pytest.mark.parametrize(("text", "credential"), CREDENTIALS)
def test_a_credential_is_replaced(scrub, text, credential):
    assert scrub(text % credential) == text % "[secret]"


@pytest.mark.parametrize(("text", "key"), ENGINE_KEYS)
def test_a_log_loses_any_key_among_an_engines_settings(text, key):
    assert scrub_log(text % key) == text % "[secret]"


@pytest.mark.parametrize(("text", "key"), ENGINE_KEYS)
def test_an_upload_keeps_what_only_a_log_loses(text, key):
    assert scrub_text(text % key) == text % key


@pytest.mark.parametrize(
    "log", ["Loaded secret: hf_token: hunter2", "api_key: Bearer hunter2hunter2"]
)
def test_one_pattern_does_not_hide_a_credential_from_another(log):
    assert "hunter2" not in scrub_log(log)


@pytest.mark.parametrize("scrub", [scrub_text, scrub_log])
@pytest.mark.parametrize("text", HARMLESS)
def test_other_text_stays(scrub, text):
    assert scrub(text) == text


@pytest.mark.parametrize(
    "row", ['"Top Secret","58.2"', '"Card A","Password","3,456.5"']
)
def test_a_cell_after_one_that_sounds_like_a_setting_stays(row):
    assert scrub_text(row) == row
