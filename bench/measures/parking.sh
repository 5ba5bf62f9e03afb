# shellcheck shell=bash
# Parking a job with criu, against writing as many bytes to the same disk.
cd "$ROOT" && . tests/park-lib.sh
cd "$SCRATCH" || return

mib=$(scaled 1024)
[ -z "${CRIU_FOLDER:-}" ] || PATH=$CRIU_FOLDER:$PATH
if ! criu check >/dev/null 2>&1; then
    print_row "parking $mib MiB" '' '' '' '' '≤ 2' 'not measured: needs root, and criu'
    return
fi

park_and_wait() {
    put "$Q/jobs/large/ctl" park
    until has_answered large; do sleep 0.005; done
}

round() {
    sample parking seconds park_and_wait
    is_parked large || fail "$(cat "$Q/jobs/large/why")"
    sample writing seconds dd if=/dev/zero of=bytes bs=1M count="$mib" conv=fdatasync status=none
    rm bytes
    put "$Q/jobs/large/ctl" continue
    eventually is_back large
    # The verb also syncs the machine, so that the job survives a reboot.
    sync
}

JOBFS_PARKING=criu new_tree parking
# shellcheck disable=SC2016 # Perl's
echo 'my $s = "x"; $s x= $ARGV[0] << 20; open F, ">filled"; close F; sleep 1 while 1' >fill.pl
submit_line "Name=large RequestMemory=$((mib + 100)) perl fill.pl $mib"
eventually test -e filled
sync
rounds 5 round
compare "parking $mib MiB with criu" ' s' parking 'writing and syncing as much' writing '<= 2'
