# shellcheck shell=bash
# Reading `state` of every job. The kernel would keep each inode, and the daemon a node for each.

full_tree crawled "$HUGE"
sample before daemon_mib VmRSS
forget_peak
sample rate per_second "$HUGE" "$PROGRAMS/reader" crawl idle "$Q/jobs" state
assert_reads output "$HUGE"
sample peak daemon_mib VmHWM
sleep 1
sample after daemon_mib VmRSS

report "crawl: read \`state\` of each of $HUGE jobs" /s rate
compare "the daemon's peak memory meanwhile" ' MiB' peak before before
compare 'its memory afterwards' ' MiB' after before before '<= 1.1'
