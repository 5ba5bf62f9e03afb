# shellcheck shell=bash
# What an administrator who is not root may do to others' jobs.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/shared-lib.sh

mount_with_administrator() {
    configure <<<'administrators = ["61002"];'
    mount_shared
}

test_an_administrator_cannot_change_what_a_job_runs() {
    mount_with_administrator
    assert_ends "$(submit 'Name=a +Input=x echo first')" completed
    grep -v '^EnteredC' "$Q/jobs/a/ad" >before
    for attempt in 'echo id > command' 'echo id >> command' 'echo A=b >> env' 'echo /bin/id > Cmd' \
        'echo x > arguments' 'echo /etc/x > Out' 'echo /etc > initialdir' 'echo /etc/x > UserLog' \
        'echo x > +cmd' 'echo x > TransferInput' 'echo true > ExpandArguments' 'echo y > +Input' \
        'rm +Input' 'echo x > +ContainerImage' 'echo x > DAGNodeName' 'echo "In = \"/x\"" > ad' \
        'echo "set Err=/etc/x a" > $Q/ctl' \
        'echo id > x.tmp; mv x.tmp command' 'echo undefined > +Input'; do
        denied 61002 "cd \$Q/jobs/a; $attempt"
    done
    assert_has <(as 61002 'cat $Q/error') 'may change Input of job 1.0'
    assert_eq "$(grep -v '^EnteredC' "$Q/jobs/a/ad")" "$(cat before)"

    as 61002 'cd $Q/jobs/a; cp ad command $HOME; cat $HOME/ad > ad; cat $HOME/command > command
        echo 5 > JobPrio; echo 300 > RequestMemory; echo false > PeriodicHold; echo rerun > ctl'
    assert_ends a completed
    assert_eq "$(cat "$Q"/jobs/a/{NumJobStarts,MemoryProvisioned,stdout})" $'2\n300\nfirst'
}

test_an_administrator_cannot_fill_anothers_scratch_file() {
    mount_with_administrator
    mkdir "$Q/jobs/a"
    put "$Q/jobs/a/mine.tmp" 'echo mine'
    denied 61002 'echo id > $Q/jobs/a/mine.tmp'
    as 61002 'cd $Q/jobs/a; echo id > theirs.tmp; mv theirs.tmp mine.tmp'
    assert_fails mv "$Q/jobs/a/mine.tmp" "$Q/jobs/a/command"
    assert_reads "$Q/jobs/a/command" ""
}

test_an_administrator_cannot_reach_arguments_that_are_expanded() {
    mount_with_administrator
    put "$Q/slots/slot1/+Site" lab
    assert_ends "$(submit "Name=a +Word=own ExpandArguments=true echo '\$\$(Word) \$\$(Site) \$\$(Rank)'")" completed
    denied 61002 'echo "\"text\"" > $Q/jobs/a/Rank'
    as 61002 'echo 7 > $Q/jobs/a/JobPrio; echo theirs > $Q/slots/slot1/+Word
        echo "\"theirs\"" > $Q/slots/slot1/Rank'
    jobfs unmount "$Q"
    mount_tree --shared
    as 61002 'echo rerun a > $Q/ctl'
    assert_ends a completed
    assert_reads "$Q/jobs/a/stdout" 'own lab 0'
}
