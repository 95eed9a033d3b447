#!/bin/sh
# Starts Claude Code through cct, which adds --peer-review and the flags that go with it.
cct="$HOME/{{binary}}"
[ "$1" = init ] && exec "$cct" "$@"
exec "$cct" launch claude "$@"
