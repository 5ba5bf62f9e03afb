# shellcheck shell=bash
# Who a caller is: real groups, administrators by name and group, and a name service that stalls.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/shared-lib.sh

# The one account that every machine has.
NOBODY=$(id -u nobody)

test_a_setgid_program_does_not_give_its_group_away() {
    mount_shared
    for program in cat mkdir tee id; do install -g 61099 -m 2755 "/bin/$program" .; done
    [ "$(as 61001 '../id -g')" = 61099 ] || skip "$WORK is mounted nosuid"
    printf '%s\n' '#!/bin/sh' 'id -G >> groups' >show
    chmod 755 show
    printf '%s\n' "executable = $WORK/show" "initialdir = $WORK/61001" "log = log" queue >a.sub
    echo "JOB n $WORK/a.sub" >a.dag
    as 61001 'cp ../a.dag .; ../mkdir $Q/jobs/a
        for job in a $(../cat $Q/clone); do echo ../show > $Q/jobs/$job/command; echo submit $job > $Q/ctl; done
        echo ../show | ../tee $Q/run; ../tee $Q/submit < ../a.sub; echo a.dag | ../tee $Q/dag
        cat $Q/wait/all'
    assert_eq "$(uniq -c 61001/groups | xargs)" "5 61001 61000"
    assert_eq "$(find 61001 ! -gid 61001 -type f)" ""
}

test_nor_does_one_that_makes_the_group_its_real_one() {
    mount_shared
    install -g 61099 -m 2755 "$(command -v perl)" perl || skip "needs perl"
    as "$NOBODY" '../perl -e "\$( = 61099; open F, q($Q/clone); <F>; exit(\$( != 61099)"' ||
        skip "$WORK is mounted nosuid"
    assert_eq "$(stat -c %g "$Q/jobs/1.0")" "$(id -g nobody)"
}

test_administrators_are_named_by_group_and_unknown_ones_are_warned_of() {
    configure <<<"administrators = [\"@$(id -gn nobody)\", \"no-such-user\", \"@no-such-group\", \"root\"];"
    mount_shared 2>warnings
    assert_has warnings 'no user or group is called no-such-user, @no-such-group$'
    as "$NOBODY" 'echo drain > $Q/slots/slot1/ctl'
    denied 61001 'echo reload > $Q/ctl'

    configure <<<'administrators = ["61001", "mistyped"];'
    put "$Q/ctl" reload
    denied "$NOBODY" 'echo reload > $Q/ctl'
    as 61001 'echo true > $Q/slots/slot1/Start'
    eventually has "$Q/status" '^administrators_problem .* called mistyped$'
}

stalled_calls() { [ "$(wc -l <"$SCRATCH/slow")" -ge "$1" ]; }

test_a_stalled_name_service_keeps_only_its_askers_waiting() {
    local askers=() asker
    configure <<<'administrators = ["@no-such-group"];'
    SLOW_NSS=$SCRATCH/slow LD_PRELOAD=$BUILD/tests/preload/slow_nss.so \
        ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 mount_shared
    as 61001 'cat $Q/status' >/dev/null
    touch "$SCRATCH/slow"
    at_exit rm -f "$SCRATCH/slow"

    as "$NOBODY" 'mkdir $Q/jobs/late; echo true > $Q/jobs/late/command; echo submit late > $Q/ctl' &
    askers+=($!)
    ls "$Q/by-owner/daemon" &
    askers+=($!)
    put "$Q/ctl" 'hold @bin' &
    askers+=($!)
    (assert_fails cat "$Q/wait/@no-such-user") &
    askers+=($!)
    (assert_refused ENOENT "$Q/ctl" 'hold @nor-this') &
    askers+=($!)
    eventually stalled_calls 5

    as 61001 'echo "Name=a true" > $Q/run; cat $Q/wait/a $Q/wait/@61001; ls $Q/by-owner/61001'
    # One who gives up is let go.
    assert_fails as 61002 'timeout 0.1 cat $Q/status'
    for asker in "${askers[@]}"; do kill -0 "$asker"; done

    rm "$SCRATCH/slow"
    for asker in "${askers[@]}"; do wait "$asker"; done
    assert_ends late completed
    assert_reads "$Q/jobs/late/Owner" nobody

    touch "$SCRATCH/slow"
    put "$Q/ctl" reload
    eventually stalled_calls 1
    assert_reads "$Q/jobs/a/state" completed
    timeout "$DEADLINE" jobfs unmount "$Q"
}
