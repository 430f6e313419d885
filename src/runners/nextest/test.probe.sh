#!/bin/sh
# Stands in for each start of a test binary. nextest starts one for each test, so this must cost far less than Node.
marks=$1
shift
own=$marks/$$

# Opened for reading too, the pipe never waits for a reader.
tell() {
  IFS='	'
  printf '%s\n' "$*" 1<>"$marks/log"
}

case " $* " in
  *" --list "*)
    kind=list
    [ ! -e "$marks/narrowed" ] || exec "${0%/nextest/test}/wrapped/launch" nextest/list.cjs "$@"
    ;;
  *) kind=test ;;
esac

# Gives the test its variables, and `$@` the user's own runner.
binary=$1
. "$marks/restore"
if [ $kind = list ]; then
  case " $* " in *" --ignored "*) ;; *) exec "$@" ;; esac
  "$@" >"$own" || exit
  cat "$own"
  tell ignored $$ "$binary" "$PWD" "$CARGO_PKG_NAME"
  exit 0
fi

tell begun $$ "$binary" "$PWD" "$CARGO_PKG_NAME" "$@"
# nextest signals the whole group, and the test's own end is the one that counts.
trap : HUP INT QUIT TERM
exec 3>&2 2>/dev/null
(exec "$@" 2>"$own" 3>&-)
status=$?
[ ! -s "$own" ] || cat "$own" >&3
tell ended $$ $status "${NEXTEST_ATTEMPT:-1}" "${NEXTEST_TOTAL_ATTEMPTS:-1}"
if [ $status -gt 128 ] && [ $status -lt 160 ]; then
  trap - HUP INT QUIT TERM
  ulimit -c 0
  kill -$((status - 128)) $$
fi
exit $status
