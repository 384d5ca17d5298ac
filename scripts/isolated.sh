#!/usr/bin/env bash
# Runs a command with DDS kept on this machine: by the discovery range always, and in a network namespace with its own
# shared memory where one can be made. Processes that must talk go under one call.
set -euo pipefail

unset ROS_DISCOVERY_SERVER ROS_STATIC_PEERS
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST

unshare=(unshare --net --mount)
((EUID == 0)) || unshare+=(--map-root-user)
prepare='PATH=$PATH:/usr/sbin:/sbin ip link set lo up && mount -t tmpfs tmpfs /dev/shm'
if "${unshare[@]}" bash -c "$prepare" 2>/dev/null; then
  exec "${unshare[@]}" bash -c "$prepare"' && exec "$@"' - "$@"
fi
exec "$@"
