# shellcheck shell=bash
# Conditions: `where` on a line of ctl, and where/.
. tests/lib.sh

# queue_held COUNT [LINE]
queue_held() {
    printf 'executable = /bin/true\nhold = true\n%s\nqueue %s\n' "${2:-}" "$1" >held.sub
    cat held.sub >"$Q/submit"
}

listed() { find "$Q/$1/" -mindepth 1 -printf '%f\n' | sort -V | xargs; }

test_a_condition_narrows_the_jobs_that_are_named() {
    mount_tree
    queue_held 10
    queue_held 10
    queue_held 10
    put "$Q/ctl" 'remove 1 where ProcId >= 8'
    assert_eq "$(listed by-state/removed)" "1.8 1.9"
    put "$Q/ctl" 'remove 2.1 2.2 3 where ProcId == 2'
    put "$Q/ctl" 'remove 2.5 where false'
    assert_eq "$(listed by-state/removed)" "1.8 1.9 2.2 3.2"
    put "$Q/ctl" 'set JobPrio=4 all where ClusterId == 3 && ProcId < 2'
    assert_eq "$(listed 'where/JobPrio == 4')" "3.0 3.1"
    assert_refused ENOENT "$Q/ctl" 'remove 9 where true'
    assert_refused EBUSY "$Q/ctl" 'suspend 1.0 where true'
    assert_refused EINVAL "$Q/ctl" 'signal where true'
}

test_a_large_order_is_narrowed_too() {
    mount_tree
    queue_held 1500
    queue_held 1500
    put "$Q/ctl" 'remove 2 where ProcId >= 500 && State == "held"'
    assert_eq "$(status_of removed)" 1000
    assert_eq "$(listed 'where/State == "removed" && (ClusterId == 1 || ProcId < 500)')" ""
}

test_every_name_of_the_json_is_known() {
    mount_tree
    assert_ends "$(submit 'Name=bad +Tag=x false')" failed
    assert_ends "$(submit true)" completed
    mkdir "$Q/jobs/draft"
    local name
    sed -n '/^}/q; s/^  "\([A-Za-z_]*\)":.*/\1/p' "$Q/history.json" >names
    assert_has names '^State$'
    while read -r name; do
        assert_eq "$(listed "where/$name =!= undefined && ClusterId == 1")" bad
    done <names
    assert_eq "$(listed 'where/State == "failed"') $(listed 'where/MY.state == "Draft"')" "bad draft"
    put "$Q/ctl" 'set JobPrio=2 where JobId == "3.0"'
    assert_reads "$Q/jobs/draft/JobPrio" 2
    put "$Q/jobs/draft/+State" Texas
    assert_eq "$(listed 'where/State == "Texas"')" draft
}

test_a_likely_misspelling_is_reported() {
    mount_tree
    queue_held 2 '+Project = "x"'
    local condition pattern
    while IFS=: read -r condition pattern; do
        assert_refused EINVAL "$Q/ctl" "remove where $condition"
        assert_has "$Q/error" "$pattern"
        assert_fails ls "$Q/where/$condition"
        assert_has "$Q/error" '^file +where/'
        assert_has "$Q/error" "$pattern"
    done <<'END'
MemoryUsge > 1:did you mean MemoryUsage\?
request_memory > 1:did you mean RequestMemory\?
Stat =!= "held":did you mean State\?
Projcet == "x":did you mean Project\?
State == held:did you mean "held", in quotes
State != "hold":there is no state "hold"
regex("a", Cmd):there is no function regex
END
    assert_eq "$(status_of held)" 2
}

test_an_attribute_that_no_job_has_yet_can_be_asked_for() {
    mount_tree
    queue_held 2 '+Run1 = 1'
    ls "$Q/where/Experiment == 1 || Run2 || n || MY.Stage || CurrentTime < 0" >listing
    assert_reads listing ""
    put "$Q/ctl" 'set +Stage=1 1.1 where Stage =?= undefined'
    assert_eq "$(listed 'where/Stage == 1')" 1.1
}
