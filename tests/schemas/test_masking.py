import pytest

from emotrace.schemas.masking import mask
from tests.support.inspection import keys_holding
from tests.support.runs import call, note, session

# Put together here, so that no scanner takes this file for a leak.
BODY = "Zq7" * 12


@pytest.mark.parametrize(
    "text",
    [
        f"key sk-proj-{BODY} was refused",
        f"git clone with ghp_{BODY}",
        f"AWS_SECRET_ACCESS_KEY={BODY}",
        f"curl -H 'Authorization: Bearer {BODY}'",
        f"Authorization: Basic {BODY}==",
        f'{{"password": "{BODY}"}}',
        f'"{{\\"api_key\\":\\"{BODY}\\"}}"',
        f"my password is {BODY}",
        f"postgres://app:{BODY}@db:5432/shop",
        f"eyJhbGciOiJIUzI1NiJ9.{BODY}.{BODY}",
        f"xoxb-{BODY}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----",
        f"-----BEGIN OPENSSH PRIVATE KEY-----\n{BODY} and it is cut off",
    ],
)
def test_a_credential_is_masked(text):
    masked = mask(text)
    assert "Zq7" not in masked
    assert "[masked]" in masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password: please reset it",
        "The secret is patience",
        "The bearer of bad news flew to Asia",
        "Use task-management-for-large-teams and max_tokens=4096",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "https://example.com:8443/a@b",
        '{"next_page_token": "page2", "primary_key": "id"}',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_credentials_are_masked_before_redis_unless_the_tenant_says_otherwise(tenant):
    secret = f"ghp_{BODY}"
    events = [call({"token": secret}, f"used {secret}"), note(f"It is {secret}", metadata={"password": BODY})]
    tenant.send(session("masked", *events), wait=True)
    assert tenant.recall("agent", f"It is {secret}")["hits"][0]["text"] == "It is [masked]"
    assert keys_holding(tenant.redis, BODY) == []
    tenant.update_settings(mask_credentials=False)
    tenant.send(session("plain", *events), wait=True)
    assert tenant.memories("agent", session="plain")["memories"][0]["text"] == f"It is {secret}"
    tenant.forget("agent", wait=True)
