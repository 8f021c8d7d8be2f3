#!/bin/sh
run=${SENARY_RUN_DIR:-/run}
# Hermes's entry point skips /init when it is not PID 1. The variables are then still the container's own.
[ -d "$run/s6/basedir" ] || exec /command/senary hermes run -- "$@"

# s6-overlay starts CMD even after a boot script has asked it to halt.
{ read -r code <"$run/s6-linux-init-container-results/exitcode"; } 2>/dev/null
[ "${code:-0}" = 0 ] || exit "$code"

# /init takes the variables away from CMD, and this one with them.
[ -z "${HERMES_HOME-}" ] || exec /command/senary hermes run -- "$@"
exec /command/with-contenv /command/senary hermes run -- "$@"
