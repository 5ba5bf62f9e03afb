#!/bin/sh
# A 64-bit job takes a whole machine of four static slots. Give it a tree mounted with
# whole-machine.conf.
set -eu
cd "${1:?usage: whole-machine.sh TREE}"

cat >run <<'JOB'
Name=big RequestMemory=1500 Requirements='regexp("64", TARGET.Arch)' getconf LONG_BIT
JOB
cat jobs/big/why

echo true >jobs/big/RequiresWholeMachine
echo "big $(cat wait/big) with $(cat jobs/big/MemoryProvisioned) MiB, as a $(cat jobs/big/stdout)-bit job"
