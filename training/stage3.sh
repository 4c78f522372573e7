#!/usr/bin/env bash
# Train the projectors and LoRA:  training/stage3.sh --data MANIFEST... --out DIR
exec "$(dirname "$0")/launch.sh" stage3 "$@"
