#!/bin/sh
# Usage: sh -c SCRIPT TOKEN DIRECTORY
# Stands by in a container to end one command, which no engine can do. It is started first and forks nothing, so it
# works at the pid limit too. Each line of stdin is a signal's name, or "done". If stdin ends, the command is killed.
# Its first line is "ready", or says why the command could not start in DIRECTORY, which may be empty.
token=$0 members=' '

# Whether process $1 is in the command's session, is the child of a member, or has inherited the token.
belongs() {
  case $members in *" $parent "*) return 0 ;; esac
  [ "$1" = "$leader" ] || [ "$session" = "$leader" ] && return 0
  while read -r text || [ -n "$text" ]; do
    case $text in *"SENARY_EXEC=$token"*) return 0 ;; esac
    text=
  done <"/proc/$1/environ"
  return 1
}

# Sets state, parent and session. The name before them may hold anything.
inspect() {
  stat=
  while read -r line; do stat=$line; done <"/proc/$1/stat"
  # shellcheck disable=SC2086 # The fields are split on purpose.
  set -- ${stat##*) }
  state=${1-Z} parent=${2-} session=${4-}
}

# Each member is stopped as it is found, until a pass finds no more, so that none can fork out of sight.
freeze() {
  for record in /dev/shm/."$token".*; do leader=${record##*.}; done
  for pid in $members; do kill -STOP "$pid"; done
  known=
  while [ "$known" != "$members" ]; do
    known=$members
    for entry in /proc/[0-9]*; do
      pid=${entry#/proc/} text=
      case $members in *" $pid "*) continue ;; esac
      inspect "$pid"
      if [ "$state" != Z ] && belongs "$pid"; then
        members="$members$pid "
        kill -STOP "$pid"
      fi
    done
  done
}

# Prints one line: "left", and the uid of each member that is out of reach, as another user's is without CAP_KILL.
signal_all() {
  freeze
  left=left
  for pid in $members; do
    inspect "$pid"
    if [ "$state" = Z ] || kill -"$1" "$pid"; then continue; fi
    while read -r key uid _; do
      [ "$key" != Uid: ] || left="$left $uid"
    done <"/proc/$pid/status"
  done
  for pid in $members; do kill -CONT "$pid"; done
  echo "$left"
}

exec 2>/dev/null
trap '' HUP INT TERM PIPE
if [ -n "$1" ] && ! { cd -P "$1" && cd /; }; then
  reason='no such directory'
  [ ! -e "$1" ] || reason='not a directory'
  [ ! -d "$1" ] || reason='permission denied'
  echo "refused: $reason"
  exit
fi
echo ready
while read -r order && [ "$order" != "done" ]; do signal_all "$order"; done
[ "$order" = "done" ] || signal_all KILL
exec rm -f /dev/shm/."$token".*
