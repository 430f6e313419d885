if [ "$1" = test ] || { [ "$1" = -C ] && [ "$3" = test ]; }; then
  exec "$BOXSYNC_PROBES/wrapped/launch" go/tool.cjs "$program" "$@"
fi
