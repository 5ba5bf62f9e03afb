# shellcheck shell=bash
# One user cannot fill the daemon: limits.bytes_per_user.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/shared-lib.sh

mount_with_budget() {
    configure <<<'limits = { bytes_per_user = "2M"; }; policy = { start = false; };'
    mount_shared
    head -c 100000 /dev/zero | tr '\0' x >large
}

used() { awk '$1 == 61001 { print $2 }' "$Q/budget"; }

# over_budget SCRIPT: refused, and the user is told why
over_budget() {
    assert_fails as 61001 "$1"
    assert_has "$SCRATCH/output" 'quota'
    assert_has <(as 61001 'cat $Q/error') 'past the 2 MiB .*limits.bytes_per_user'
}

held_jobs() { as 61001 "printf 'executable=/bin/true\nhold=true\nqueue $1\n' | cat >\$Q/submit"; }

test_a_large_order_is_refused_whole() {
    mount_with_budget
    held_jobs 2500
    local before
    before=$(used)
    over_budget 'echo "set +A=$(head -c 1000 ../large) all" | cat >$Q/ctl'
    assert_eq "$(used)" "$before"
    assert_fails test -e "$Q/jobs/1.0/+A"
    as 61001 'echo "set +A=$(head -c 300 ../large) all" | cat >$Q/ctl'
    assert_reads "$Q/jobs/1.2499/+A" "$(head -c 300 large)"
    assert_between "$(($(used) - before))" 750000 900000
}

test_a_full_budget_stops_growth_and_nothing_else() {
    mount_with_budget
    held_jobs 30
    over_budget 'for i in $(seq 0 29); do cat ../large >$Q/jobs/1.$i/+A; done'
    over_budget '{ printf A=; cat ../large ../large; echo; } >e; cat e >$Q/jobs/1.29/env'
    over_budget 'cat ../large >$Q/jobs/1.0/.scratch'
    over_budget 'echo "echo $(cat ../large)" >line; cat line >$Q/run'
    local before
    before=$(used)
    assert_between "$before" 1900000 2097152
    as 61002 'echo "echo $(cat ../large)" >line; cat line >$Q/run'
    jobfs unmount "$Q"
    mount_tree --shared
    assert_between "$(used)" $((before - 20000)) $((before + 20000))
    as 61001 'cat $Q/jobs/1.0/ad >/dev/null; echo release all >$Q/ctl; echo remove all >$Q/ctl'
    as 61001 'rm -r $Q/jobs/1.*'
    eventually has "$Q/budget" $'^61001\t0\t2097152$'
    put "$Q/run" "echo $(cat large)"
    assert_has "$Q/budget" $'^root\t[0-9]+\t-$'
}

test_submissions_and_what_they_read_count() {
    mount_with_budget
    seq -f 'JOB n%g a.sub' 20000 >many.dag
    yes '# comment' | head -c 3000000 >long.inc
    over_budget 'printf "executable=/bin/true\narguments=%s \$(Process)\nqueue 500\n" $(cat ../large) >a; cat a >$Q/submit'
    over_budget 'printf "executable=/bin/true\nqueue 100000\n" | cat >$Q/submit'
    over_budget 'printf "include : ../long.inc\nexecutable=/bin/true\nqueue\n" | cat >$Q/submit'
    over_budget 'cat ../long.inc >$Q/submit'
    over_budget 'cp ../many.dag .; echo many.dag >$Q/dag'
    assert_eq "$(status_of idle)" 0
    eventually has "$Q/budget" $'^61001\t0\t'
}

test_what_a_short_description_expands_to_counts() {
    mount_with_budget
    { echo "a = $(cat large)"; printf 'a = $(a)$(a)\n%.0s' 1 2 3; } >eight
    for n in 1 2 3; do sed "s/\ba\b/a$n/g" eight; done >macros.sub
    { echo "a = $(cat large)"; seq -f '+A%g = "$(a)"' 40; } >attributes.sub
    yes x | head -n 500000 >items
    echo 'queue 0 from ../items' >items.sub
    over_budget 'cat ../macros.sub >$Q/submit'
    over_budget 'cat ../items.sub >$Q/submit'
    over_budget 'cat ../attributes.sub - <<<$'\''executable=/bin/true\nqueue'\'' >a; cat a >$Q/submit'
    # Refused as it is made, so with its place.
    as 61001 'tail -n 2 $Q/error' >last
    assert_has last 'line [0-9]+: .*past the 2 MiB'
    eventually has "$Q/budget" $'^61001\t0\t'
}

test_a_dags_nodes_count_while_they_are_read() {
    mount_with_budget
    printf 'executable=/bin/true\nqueue 2000000\n' >many.sub
    { yes '# comment' | head -n 300000; printf 'executable=/bin/true\nqueue\n'; } >long.sub
    printf 'executable=/bin/true\nqueue\n' >one.sub
    printf 'JOB %s ../%s.sub\n' many many long long one one >a.dag
    as 61001 'cp ../a.dag .; echo a.dag >$Q/dag'
    eventually test -e "$Q/jobs/1.0/nodes/one/state"
    assert_eq "$(grep -c 'past the 2 MiB' "$Q/jobs/1.0/why")" 2
    assert_between "$(used)" 1 50000
}

test_text_in_open_files_counts() {
    mount_with_budget
    over_budget 'for _ in $(seq 40); do exec {f}>$Q/ctl; { printf "#"; cat ../large; } >&$f; done'
    held_jobs 1
    over_budget 'cd $Q/jobs/*/; cat "$HOME/../large" >+A; for _ in $(seq 40); do exec {f}<ad; head -c1 <&$f; done'
}

test_a_log_cannot_be_grown_past_the_budget() {
    mount_with_budget
    held_jobs 30
    as 61001 'echo "set +A=$(head -c 61000 ../large) all" | cat >$Q/ctl'
    over_budget 'for _ in $(seq 400); do
        echo release >$Q/jobs/1.0/ctl; printf "hold %0900d\n" 0 >$Q/jobs/1.0/ctl; done'
    assert_between "$(used)" 2097152 2110000
}

test_a_stored_order_past_the_budget_stops_there() {
    command -v sqlite3 >/dev/null || skip "needs sqlite3"
    mount_with_budget
    held_jobs 300
    jobfs unmount "$Q"
    sqlite3 "$STATE/store.db" <<<"INSERT INTO records VALUES
        ('bulk:x', '61001 8589934591' || char(10) || 'set +A=$(cat large) all')"
    mount_tree --shared
    eventually test -e "$Q/jobs/1.10/+A"
    as 61002 'echo true >$Q/run'
    jobfs unmount "$Q"
    mount_tree --shared
    assert_between "$(used)" 1900000 2097152
    assert_fails test -e "$Q/jobs/1.299/+A"
}

test_jobs_that_differ_in_one_variable_keep_only_that() {
    mount_with_budget
    as 61001 'printf "executable=/bin/true\ngetenv=true\nenvironment=N=\$(Process)\nqueue 1000\n" >a
        export A=$(head -c 5000 ../large) Z=last; cat a >$Q/submit'
    assert_between "$(used)" 1 1000000
    as 61001 'rm -r $Q/jobs/1.0; echo Y=added >>$Q/jobs/1.1/env'
    jobfs unmount "$Q"
    mount_tree --shared
    assert_eq "$(grep -h '^[NYZ]=' "$Q"/jobs/1.{1,999}/env | xargs)" 'N=1 Z=last Y=added N=999 Z=last'
    assert_has "$Q/jobs/1.999/env" '^A=x{5000}$'
}
