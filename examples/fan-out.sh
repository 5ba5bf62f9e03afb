#!/bin/bash
# fan-out.sh TREE FILE...: compresses each file in a job of its own, then lists the results in a
# last job. Reading the ids back, unlike `last`, is safe when scripts run side by side.
set -eu
tree=$1
shift

exec 3<>"$tree/run"
ids=()
for file in "$@"; do
    echo "gzip -k -- ${file@Q}" >&3
    read -r id <&3
    ids+=("$id")
done

echo "After='${ids[*]}' ls -- *.gz" >&3
read -r last <&3
cat "$tree/wait/$last" "$tree/jobs/$last/stdout"
