boxsync_preload="--require=$BOXSYNC_PROBES/preload/main.cjs"
case " $NODE_OPTIONS $* " in
  # Node would stop at a preload that it may not read.
  *" --permission "* | *" --experimental-permission "*)
    case $NODE_OPTIONS in
      *"$boxsync_preload"*) NODE_OPTIONS=${NODE_OPTIONS%%"$boxsync_preload"*}${NODE_OPTIONS#*"$boxsync_preload"} ;;
    esac
    ;;
  *"$boxsync_preload"*) ;;
  # A script such as `NODE_OPTIONS=--experimental-vm-modules jest` has dropped it.
  *) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$boxsync_preload" ;;
esac
