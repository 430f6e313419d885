is_value=
for word; do
  case $is_value:$word in
    :--color | :--config | :-Z) is_value=1 ;;
    1:* | :+* | :-*) is_value= ;;
    :test | :t) exec "$BOXSYNC_PROBES/wrapped/launch" cargo/tool.cjs "$program" "$@" ;;
    :nextest) exec "$BOXSYNC_PROBES/wrapped/launch" nextest/tool.cjs "$program" "$@" ;;
    *) break ;;
  esac
done
