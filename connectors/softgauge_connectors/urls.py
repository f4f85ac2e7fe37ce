"""The check that every URL in the config gets."""

from urllib.parse import urlsplit


def check_url(url: str, schemes: tuple[str, ...], example: str) -> str:
    """Refuse a URL with no host, another scheme, or a login in it. No message repeats the URL."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ValueError(f'write the address as "{example}"')
    if "@" in parts.netloc:
        raise ValueError("keep the login out of the address; use the keys user and password")
    return url


def with_port(url: str, default: int) -> str:
    parts = urlsplit(url)
    return url if parts.port else parts._replace(netloc=f"{parts.netloc.rstrip(':')}:{default}").geturl()
