#!/usr/bin/env bash
# Train the projectors:  training/stage2.sh --data MANIFEST... --out DIR
exec "$(dirname "$0")/launch.sh" stage2 "$@"
