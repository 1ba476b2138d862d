"""Who may ask: addresses, keys, hosts and origins."""

import pytest
from loading import CHAT, COMPLETIONS, MESSAGES, SHORT
from program import refusal
from serving import Server

FRIEND, STRANGER = "https://chat.example", "https://stranger.example"


@pytest.fixture(scope="module")
def plain(model):
    with Server(model) as server:
        yield server


@pytest.fixture(scope="module")
def guarded(model, tmp_path_factory):
    keys = tmp_path_factory.mktemp("keys") / "the keys.txt"
    keys.write_bytes("# the team\r\nfirst-key \r\n\r\nsecond-key".encode("utf-8-sig"))
    lists = "--allowed-hosts", "llm.example, box.example", "--cors-origins", f"{FRIEND}/"
    with Server(model, "--api-key-file", keys, *lists) as server:
        yield server


def refusal_to_start(*flags, key="", **options):
    """With no model, so that it never serves. The address is checked first."""
    return refusal("serve", "./absent.gguf", "--port", 0, *flags, environment={"INGOT_API_KEY": key}, **options)


def test_it_listens_on_loopback(plain):
    assert plain.url == f"http://127.0.0.1:{plain.port}"


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_another_address_needs_a_key(host):
    assert "give --api-key" in refusal_to_start("--host", host, status=2)


@pytest.mark.parametrize(("flags", "key"), [(["--api-key", "k"], ""), ([], "k"), (["--no-api-key"], "")])
def test_a_key_or_an_opt_out_allows_another_address(flags, key):
    assert "absent.gguf" in refusal_to_start("--host", "0.0.0.0", *flags, key=key)


def test_a_key_that_could_not_be_sent_does_not_leave_the_server_open(tmp_path):
    assert "--api-key holds no key" in refusal_to_start("--api-key", "")
    assert "printable ASCII" in refusal_to_start("--api-key", "clé")
    keys = tmp_path / "keys"
    assert str(keys) in refusal_to_start("--api-key-file", keys)
    keys.write_text("# none yet\n")
    assert "holds no key" in refusal_to_start("--api-key-file", keys)
    keys.write_text("key", "utf-16")
    assert "UTF-" in refusal_to_start("--api-key-file", keys)


def test_a_key_may_come_from_the_environment(model):
    with Server(model, env={"INGOT_API_KEY": "key"}) as server:
        assert server.request("/v1/models").status == 401
        assert server.request("/v1/models", headers={"x-api-key": "key"}).status == 200


@pytest.mark.parametrize(
    "headers",
    [{"Authorization": "Bearer first-key"}, {"Authorization": "bearer second-key"}, {"x-api-key": "first-key"}],
)
def test_each_key_opens(guarded, headers):
    assert guarded.request(COMPLETIONS, SHORT, headers).status == 200


@pytest.mark.parametrize("key", ["", "first", "first-keyfirst-key", "FIRST-KEY", "# the team"])
def test_no_other_key_opens(guarded, key):
    for headers in {"Authorization": f"Bearer {key}"}, {"x-api-key": key}:
        response = guarded.request(COMPLETIONS, SHORT, headers)
        assert (response.status, response.json["error"]["code"]) == (401, "invalid_api_key")
        assert response.headers["WWW-Authenticate"] == "Bearer"


def test_only_health_and_the_page_need_no_key(guarded):
    for path in "/health", "/":
        assert guarded.request(path).status == 200
    for path in "/metrics", "/v1/models", "/v1/models/any":
        assert guarded.request(path).status == 401
    for path in CHAT, COMPLETIONS, MESSAGES, f"{MESSAGES}/count_tokens", "/v1/responses", "/tokenize", "/detokenize":
        assert guarded.request(path, {}).status == 401


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.1:8080", "[::1]:8080", "192.0.2.1"])
def test_it_answers_to_localhost_and_to_addresses(plain, host):
    assert plain.request("/health", headers={"Host": host}).status == 200


@pytest.mark.parametrize("host", ["llm.example", "localhost.example", "127.0.0.1.example:80"])
def test_a_rebound_name_is_refused_even_from_its_own_origin(plain, host):
    response = plain.request(COMPLETIONS, SHORT, {"Host": host, "Origin": f"http://{host}"})
    assert response.status == 403
    assert "--allowed-hosts" in response.json["error"]["message"]


@pytest.mark.parametrize(("host", "status"), [("box.example:443", 200), ("llm.example", 200), ("llm.exam", 403)])
def test_it_answers_to_the_names_that_it_is_given(guarded, host, status):
    assert guarded.request("/health", headers={"Host": host}).status == status


@pytest.mark.parametrize("origin", [STRANGER, "null", "http://127.0.0.1:1", f"{FRIEND}.example"])
@pytest.mark.parametrize("method", ["POST", "OPTIONS"])
def test_another_origin_is_refused(plain, guarded, origin, method):
    for server in plain, guarded:
        response = server.request(COMPLETIONS, SHORT, {"Origin": origin, "x-api-key": "first-key"}, method)
        assert (response.status, response.json["error"]["code"]) == (403, "origin_not_allowed")
        assert "Access-Control-Allow-Origin" not in response.headers


def test_its_own_page_may_ask(plain):
    assert plain.request(COMPLETIONS, SHORT, {"Origin": plain.url}).status == 200


def test_an_allowed_origin_may_ask_and_can_read_a_refusal(guarded):
    asking = {"Origin": FRIEND, "Access-Control-Request-Headers": "authorization,x-stainless-os"}
    preflight = guarded.request(COMPLETIONS, headers=asking, method="OPTIONS")
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization,x-stainless-os"
    keyless = guarded.request(COMPLETIONS, SHORT, {"Origin": FRIEND})
    answered = guarded.request(COMPLETIONS, SHORT, {"Origin": FRIEND, "x-api-key": "first-key"})
    for response, status in (preflight, 204), (keyless, 401), (answered, 200):
        assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (status, FRIEND)


def test_a_star_allows_all(model):
    with Server(model, "--allowed-hosts", "*", "--cors-origins", "*") as server:
        assert server.request("/health", headers={"Host": "any.example", "Origin": STRANGER}).status == 200
