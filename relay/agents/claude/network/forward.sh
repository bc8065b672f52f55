# Claude Code runs this before each command, in the command's own shell (bash or zsh).
#
# On Linux a sandboxed command has a loopback of its own, and its only way out is the sandbox's
# proxy. So for each LISTEN=HOST:PORT in HERMES_FORWARDS, listen on that loopback and tunnel
# through the proxy, which still checks the destination. The listeners end with the command.
if [ -n "${HERMES_FORWARDS:-}" ] && [ -n "${SANDBOX_RUNTIME:-}" ]; then
  if [ -r /proc/net/tcp ]; then
    /bin/sh -c '
      set -f
      proxy=${HTTP_PROXY#http://}
      options=proxyport=${proxy##*:}
      case $proxy in *@*) options=$options,proxyauth=${proxy%@*} ;; esac
      for forward in $HERMES_FORWARDS; do
        socat -t 3600 "TCP4-LISTEN:${forward%%=*},bind=127.0.0.1,fork,reuseaddr,backlog=128" \
          "PROXY:127.0.0.1:${forward#*=},$options" &
      done
      for forward in $HERMES_FORWARDS; do
        listening=$(printf "0100007F:%04X 00000000:0000 0A" "${forward%%=*}")
        tries=500
        until grep -q "$listening" /proc/net/tcp || [ $((tries -= 1)) = 0 ]; do sleep 0.01; done
      done
    ' </dev/null >/dev/null 2>&1
  else
    # On macOS the loopback is shared and closed, so HTTP clients have to use the proxy for it.
    unset NO_PROXY no_proxy
  fi
fi
if [ -r "${HERMES_USER_ENV_FILE:-}" ]; then . "$HERMES_USER_ENV_FILE"; fi
