"""Access control for the demo."""

import ipaddress

from m2f2.errors import InputError


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def check_access(host: str, auth: str | None) -> tuple[str, str] | None:
    """Return the user name and password in `auth`. A `host` other than loopback requires them."""
    if auth is None:
        if not is_loopback(host):
            raise InputError(f"other people can reach {host}; add --auth USER:PASS")
        return None
    user, _, password = auth.partition(":")
    if not user or not password:
        raise InputError("--auth takes USER:PASS, neither of them empty")
    return user, password
