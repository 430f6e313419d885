# A script such as `NODE_OPTIONS=--experimental-vm-modules jest` drops the preload, so it is added again.
case $NODE_OPTIONS in
  *"--require=$BOXSYNC_PROBES/preload/main.cjs"*) ;;
  *) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require=$BOXSYNC_PROBES/preload/main.cjs" ;;
esac
