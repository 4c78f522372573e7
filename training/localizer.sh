#!/usr/bin/env bash
# Train HiFi-Net++:  training/localizer.sh --data MANIFEST... --out DIR
exec "$(dirname "$0")/launch.sh" localizer "$@"
