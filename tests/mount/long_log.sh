# shellcheck shell=bash
# A job's log is bounded.
. tests/lib.sh

# churn FIRST LAST: each hold has a long reason that ends in its number
churn() {
    local i
    for i in $(seq "$1" "$2"); do
        printf 'hold %0900d\n' "$i" >"$Q/jobs/a/ctl"
        put "$Q/jobs/a/ctl" release
    done
}

numbers() { sed -n 's/^\s*0\{800,\}//p' | xargs; }
has_them_all() { [ "$(numbers <"$1")" = "$(seq "$2" | xargs)" ]; }

test_old_entries_go_but_readers_miss_none() {
    mount_tree
    put "$Q/run" 'Name=a UserLog=user.log Requirements=false true'
    exec 3<"$Q/jobs/a/log"
    for first in 1 101 201 301; do
        churn "$first" $((first + 99))
        cat <&3 >>followed
    done
    exec 3<&-
    has_them_all followed 400 || fail "the reader got: $(numbers <followed)"
    eventually has_them_all user.log 400
    cat "$Q/jobs/a/log" >now
    assert_between "$(wc -c <now)" 100000 300000
    assert_eq "$(stat -c %s "$Q/jobs/a/log")" "$(wc -c <now)"
    assert_has now '^000 .*Job submitted'
    assert_has now " $((800 - $(grep -cE '^01[23] ' now))) older entries were dropped"
    assert_has now '0400$'
}

test_a_long_log_in_an_old_store_is_cut() {
    command -v sqlite3 >/dev/null || skip "needs sqlite3"
    mount_tree
    put "$Q/run" 'Name=a Requirements=false true'
    churn 1 1
    jobfs unmount "$Q"
    sqlite3 "$STATE/store.db" 'WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n LIMIT 20000)
        INSERT INTO log SELECT job, i, time, kind, facts FROM n, log WHERE number = 2'
    mount_tree
    assert_between "$(wc -c <"$Q/jobs/a/log")" 50000 300000
}
