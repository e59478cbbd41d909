"""Who may use the server: programs on this machine, or whoever has the token. Never other sites."""

import base64
import hmac
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

TOKEN_VARIABLE = "SEQWRIGHT_TOKEN"
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Seqwright: any name, and the token as password"'}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def check_access(path: str, headers: Headers, token: str) -> None:
    host = headers.get("host", "").lower()
    if "origin" in headers and headers["origin"].lower().partition("://")[2] != host:
        raise HTTPException(403, "Pages of other sites may not use this server.")
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if is_foreign and headers.get("sec-fetch-dest") != "document":  # a link may lead here
        raise HTTPException(403, "Pages of other sites may not use this server.")
    if not token:
        # Another site can point its own name at this machine, and would then count as ours.
        if not is_loopback(_host_name(host)):
            remedy = f"Call it localhost or, behind a proxy, set {TOKEN_VARIABLE}."
            raise HTTPException(403, f"The Host header names another machine. {remedy}")
    elif path != "/health" and not hmac.compare_digest(_credential(headers), token.encode()):
        cause = "Send the token as `Authorization: Bearer TOKEN` or, in a browser, as the password."
        raise HTTPException(401, cause, _CHALLENGE)


def _host_name(host: str) -> str:
    with suppress(ValueError):
        return "" if {*"@/?#"} & {*host} else urlsplit(f"//{host}").hostname or ""
    return ""


def _credential(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
