# Puts the start-up hook back in front, where the command has set a PYTHONPATH of its own.
case $PYTHONPATH in
  "$BOXSYNC_PROBES/python/path/" | "$BOXSYNC_PROBES/python/path:"*) ;;
  "") export PYTHONPATH="$BOXSYNC_PROBES/python/path/" ;;
  *) export PYTHONPATH="$BOXSYNC_PROBES/python/path:$PYTHONPATH" ;;
esac
