#!/bin/sh
# Stands in for one of HTCondor's commands: runs the jobfs subcommand that bears this file's name.
jobfs_wrapper=$(command -p readlink -f -- "$0")
exec "${jobfs_wrapper%/*}/../jobfs" "${jobfs_wrapper##*/}" "$@"
