#!/command/with-contenv /bin/sh
# shellcheck shell=sh
# s6-overlay starts CMD even after a boot script has asked it to halt.
{ read -r code <"${SENARY_RUN_DIR:-/run}/s6-linux-init-container-results/exitcode"; } 2>/dev/null
[ "${code:-0}" = 0 ] || exit "$code"
exec /command/senary hermes run -- "$@"
