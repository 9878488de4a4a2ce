import json

import pytest

from emotrace.schemas.masking import mask, mask_shared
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


WRITTEN = r"""
deploy --password @S@ --verbose
deploy --token=@S@
deploy --client-secret '@S@'
run(["deploy", "--api-key", "@S@"])
java -Djavax.net.ssl.keyStorePassword=@S@ -jar app.jar
curl -s -u admin:@S@ https://example.com
curl --user "admin:@S@" https://example.com
curl -H "X-Api-Key: @S@" https://example.com
curl -H "PRIVATE-TOKEN: @S@" https://example.com
curl -b "sid=@S@" https://example.com
docker login -u me -p @S@ registry.example.com
echo "@S@" | docker login -u me --password-stdin
mysql -u root -p@S@ shop
sshpass -p @S@ ssh me@host
redis-cli -h cache -a @S@ ping
sqlcmd -S db -U sa -P @S@
openssl pkcs12 -passin pass:@S@
aws configure set aws_secret_access_key @S@
DB_PASS=@S@ ./run
export DEPLOY_TOKEN="@S@"
PGPASSWORD=@S@ psql
STRIPE_KEY=@S@
os.environ["API_KEY"] = "@S@"
connect(host="db", password="@S@")
requests.get(url, auth=("me", "@S@"))
https://example.com/maps?q=x&key=@S@&zoom=3
https://example.com/blob?sv=1&sig=@S@
Cookie: theme=dark; sid=@S@
Set-Cookie: session=@S@; HttpOnly
Server=db;Uid=sa;Pwd=@S@;
Server=db;User Id=sa;Password=@S@;
redis://:@S@@cache:6379
mongodb+srv://me:p@@S@@cluster.example.com/db
root:@S@@tcp(db:3306)/shop
CREATE USER me IDENTIFIED BY '@S@';
ALTER ROLE me WITH PASSWORD '@S@';
<password>@S@</password>
machine example.com login me password @S@
{"token": "@S@"}
{"name": "DB_PASSWORD", "value": "@S@"}
  db_password: @S@
""".strip("\n").splitlines()


@pytest.mark.parametrize("written", WRITTEN)
@pytest.mark.parametrize(
    "held", [str, lambda text: json.dumps({"command": f"cd app\n{text}\nls"})], ids=["plain", "json"]
)
def test_only_the_secret_goes_however_it_is_written(written, held):
    masked = mask(held(written.replace("@S@", "Zq7vLm2x9")))
    assert "Zq7" not in masked
    assert mask(masked) == masked
    assert masked.startswith(held(written)[:4])
    if held is not str:
        assert json.loads(masked)["command"].endswith("\nls")


@pytest.mark.parametrize(
    "written",
    [w for w in WRITTEN if "KEY=" not in w and '"token"' not in w and "-Key" not in w and "-TOKEN" not in w],
)
def test_a_password_of_plain_letters_goes_too(written):
    assert "horse" not in mask(written.replace("@S@", "correcthorsebattery"))


@pytest.mark.parametrize(
    "prefix", ["gsk_", "xai-", "sk-ant-api03-", "pplx-", "lsv2_pt_", "dckr_pat_", "whsec_"]
)
def test_a_vendors_key_is_known_by_its_prefix(prefix):
    assert mask(f"Invalid: {prefix}{BODY}.") == "Invalid: [masked]."


@pytest.mark.parametrize(
    "text",
    [
        "mkdir -p build && docker run -p 8080:80 -u 1000:1000 app",
        "mysql -u root -p shop",
        "docker login --password-stdin -u me",
        "deploy --token $DEPLOY_TOKEN --password ${PASSWORD} --secret /run/secrets/db",
        "usage: deploy [--token TOKEN]",
        "PWD=/home/app PASSWORD_FILE=/run/db CACHE_KEY=3f786850e387550f",
        "password = form.cleaned_data['password']",
        "connect(user=user, password=password)",
        "sorted(rows, key=len); token = tokens[0]",
        "def login(password: str, api_key: Optional[str] = None):",
        "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "request 550e8400-e29b-41d4-a716-446655440000 at 2026-03-04 10:11:12 +0100 took 1700000000123 ns",
        "git@github.com:org/repo.git react@18.2.0 logo@2x.png 10.0.0.1:5432 0.4111111111111111",
        "test_secret_key_is_required re_match_with_a_long_name",
    ],
)
def test_commands_code_and_ids_survive(text):
    assert mask_shared(text) == text


@pytest.mark.parametrize(
    "detail",
    [
        "ada.l+x@example.co.uk",
        "+1 415 555 0132",
        "+442079460958",
        "(415) 555-0132",
        "415-555-0132",
        "020 7946 0958",
        "4111 1111 1111 1111",
        "378282246310005",
    ],
)
def test_personal_details_are_masked_only_in_what_is_shared(detail):
    text = f"No match for {detail}, sorry"
    assert mask_shared(text) == "No match for [masked], sorry"
    assert mask(text) == mask_shared(text, personal=False) == text


def test_text_around_a_secret_keeps_its_characters():
    assert mask("пароль password=тайна123 ✓") == "пароль password=[masked] ✓"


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
