#!/usr/bin/env bash
# Train the detector:  training/stage1.sh --data MANIFEST... --out DIR
exec "$(dirname "$0")/launch.sh" stage1 "$@"
