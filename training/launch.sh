#!/usr/bin/env bash
# Start `m2f2 train` with the given arguments on every GPU. The stage scripts call this.
#   LAUNCHER  deepspeed (the default), torchrun or "accelerate launch", with any of its own options:
#             LAUNCHER="deepspeed --hostfile training/hostfile"
#   PROFILE   paper by default
#   ZERO      2 by default; 1, 3, 3-offload or a JSON file
# The last value of an option applies, so --profile and --zero among the arguments take precedence.
set -euo pipefail
read -ra launcher <<<"${LAUNCHER:-deepspeed}"
exec "${launcher[@]}" --module m2f2 train --profile "${PROFILE:-paper}" --zero "${ZERO:-2}" "$@"
