"""`pannier keys`."""

import time
from typing import Annotated, Literal

import typer

from pannier.terminal import JsonFlag, echo, echo_stderr, open_shop, print_json, print_result, print_rows

keys = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)
_PUBLIC_RATE = 200


@keys.command()
def create(
    scope: Annotated[
        Literal["public", "read", "write", "admin"], typer.Option(help="Each includes those before it.")
    ] = "read",
    name: Annotated[str, typer.Option(help="What the key is for.")] = "",
    rate: Annotated[
        int | None,
        typer.Option(
            min=1, max=10**9, help=f"Requests a second and server process; {_PUBLIC_RATE} for a public key."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a key and show it, once. From the first key on, the server needs one."""
    from app.database.keys import create_key

    with open_shop(create=True) as shop:
        default_rate = _PUBLIC_RATE if scope == "public" else None
        key, secret = create_key(shop.database, name, scope, rate or default_rate)
    _await_servers()
    if as_json:
        print_json(key.document() | {"key": secret, "signing_secret": key.signing_secret})
    else:
        echo_stderr(f"Key {key.key_id} has scope {scope}. Copy it now; only its digest is stored.")
        echo(secret)
        if key.signing_secret:  # apart from the key, which a script reads from standard output
            echo_stderr(
                f"To sign shopper tokens, keep this on your server: signing_secret {key.signing_secret}"
            )


@keys.command("list")
def list_keys(as_json: JsonFlag = False) -> None:
    """List the keys, without their secrets."""
    from app.database.keys import read_keys

    with open_shop(create=False) as shop:
        found = [key.document() for key in read_keys(shop.database)]
    if as_json:
        print_json({"keys": found})
    elif found:
        print_rows([name.capitalize() for name in found[0]], (key.values() for key in found))
    else:
        echo("No keys yet. Run `pannier keys create`.")


@keys.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")], as_json: JsonFlag = False) -> None:
    """Revoke a key. Servers refuse it by the time this returns."""
    from app.database.keys import revoke_key

    with open_shop(create=False) as shop:
        revoke_key(shop.database, key_id)
    _await_servers()
    print_result(as_json, {"revoked": key_id}, f"Key {key_id} is revoked.")


def _await_servers() -> None:
    """Servers check keys in memory, and read them again at short intervals."""
    from app.serving.keys import POLL_SECONDS

    time.sleep(3 * POLL_SECONDS)
