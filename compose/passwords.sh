#!/bin/sh
# Makes a random password in each folder given, once. A folder is named for the account that it is for.
set -eu

for folder in "$@"; do
    [ -s "$folder/pgpass" ] && continue
    password=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
    # PostgreSQL and Grafana read this as other users; each folder is mounted only where it is needed.
    (umask 022 && printf '%s' "$password" > "$folder/password")
    (umask 077 && printf '*:*:helpdesk:%s:%s\n' "$(basename "$folder")" "$password" > "$folder/pgpass")
done
