#!/bin/sh
# The tests open the room builder and the reports in Chromium. Install it only where there is none.
set -eu

has() { command -v "$1" >/dev/null; }
if [ -n "${CHROMIUM:-}" ] || has chromium || has chromium-browser; then
    exit 0
fi

if [ "$(id -u)" = 0 ]; then as_root=env; else as_root=sudo; fi
if has apt-get && has "$as_root"; then
    $as_root apt-get update -qq
    $as_root apt-get install -y -qq --no-install-recommends chromium fonts-liberation
else
    echo "Install Chromium or Chrome, and set CHROMIUM to its program's path." >&2
    exit 1
fi
