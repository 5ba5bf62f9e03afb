# shellcheck shell=bash
# Looking at every job, as `ls -l` does. The kernel would keep each inode, and the daemon a node for each.

few_inodes() { [ "$(status_of inodes)" -le 21000 ]; }

full_tree crawled "$HUGE"
sample before daemon_mib VmRSS
forget_peak
sample rate per_second "$HUGE" find "$Q/jobs" -mindepth 1 -maxdepth 1 -printf '%U\n'
assert_lines "$HUGE" "^$(id -u)$"
eventually few_inodes
sample peak daemon_mib VmHWM
sample after daemon_mib VmRSS

report "crawl: \`stat\` each of $HUGE jobs" /s rate
compare "the daemon's peak memory meanwhile" ' MiB' peak before before
compare 'its memory afterwards' ' MiB' after before before '<= 1.1'
