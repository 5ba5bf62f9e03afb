# shellcheck shell=bash
# What one user can learn of another's job, or put on another's terminal.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/shared-lib.sh

test_no_condition_reaches_anothers_environment() {
    mount_shared
    as 61001 'echo "Name=a +Environment=K=beef +Copy=x Requirements=false true" > $Q/run
        printf "Copy = Environment\nRequirements = Environment == Copy + 1\n" > $Q/jobs/a/ad'
    for name in Environment Copy 'eval(\"Environment\")'; do
        assert_eq "$(as 61001 "ls \"\$Q/where/$name == \\\"K=beef\\\"\"")" a
        assert_eq "$(as 61002 "ls \"\$Q/where/$name == \\\"K=beef\\\"\"")" ""
    done
    # The second half is too costly, and is tried only if the first holds.
    echo 'hold where Copy =?= "K=beef" && regexp("(a+)+$", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaab")' >line
    assert_fails as 61001 'cat ../line > $Q/ctl'
    as 61002 'cat ../line > $Q/ctl'
    assert_has "$Q/jobs/a/why" 'Environment = \(private\)'
    assert_eq "$(as 61002 'grep -rls beef $Q || true')" ""
}

test_every_view_escapes_the_same_characters() {
    mount_shared
    local odd=$'\342\200\256\342\201\246\342\200\250\302\233'
    printf '%s\n' "Name=a +Tag=$odd DAGNodeName=$odd JobBatchName=$odd Out=$odd/x echo $odd" \
        "Name=b Requirements='Arch==\"$odd\"' true" "Name=c +Tag=$odd echo $odd >/dev/null" >lines
    printf '%s\n' "JOB n$odd n.sub" >w.dag
    printf '%s\n' 'executable = /bin/false' queue >n.sub
    as 61001 'cp ../w.dag ../n.sub .; cat ../lines > $Q/run; echo w.dag > $Q/dag; cat $Q/wait/{a,c,4.0}'
    put "$Q/slots/slot1/+Note" "$odd"
    local raw=$'\342\200\256|\342\201\246|\342\200\250|\302\233'
    assert_eq "$(as 61002 "LC_ALL=C grep -rlasE '$raw' \$Q || true")" ""
    as 61001 'cp $Q/jobs/a/ad saved; cat saved > $Q/jobs/a/ad'
    assert_eq "$(as 61001 'cat $Q/jobs/a/+Tag')" "$odd"
}
