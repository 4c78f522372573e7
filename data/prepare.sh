#!/usr/bin/env bash
# Write and check the manifests that the `paper` profile trains on:  data/prepare.sh FFPP DDVQA OUT [ffpp options]
set -euo pipefail
options=("${@:4}")
[ ! -f "$2/val_ids.txt" ] || options+=(--val-ids "$2/val_ids.txt")
m2f2 data ffpp "$1" --out "$3/ffpp.csv" ${options[@]+"${options[@]}"}
m2f2 data ddvqa "$2" --out "$3/ddvqa.csv"
m2f2 data check "$3/ffpp.csv" "$3/ddvqa.csv"
