#!/bin/sh
# Draws a database password and an admin key into the current folder, on the first start only.
set -eu
umask 077
[ ! -e .env ] || exit 0

secret() { python3 -c 'import secrets; print(secrets.token_hex(32))'; }

secret >postgres-password
cat >.env.draft <<END
PANNIER_DATABASE_URL=postgresql://pannier:$(cat postgres-password)@${POSTGRES_ADDRESS}/pannier
PANNIER_API_KEY=$(secret)
END
mv .env.draft .env
