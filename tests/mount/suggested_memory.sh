# shellcheck shell=bash
# Following SuggestedMemory neither breaks a job nor slows it.
. tests/enforce-lib.sh

uncache() { dd if=data iflag=nocache count=0 status=none; }

# Makes the file "data", of 80 MiB, and leaves it out of the cache.
make_data() {
    need_cgroups
    head -c 80M /dev/zero >data
    sync data
    uncache
    [ "$(fincore -bno RES data)" -eq 0 ] || skip "files cannot be dropped from the cache here"
}

# assert_reads_once OPTIONS: such a job reads the data three times, and from disk only once
assert_reads_once() {
    local id
    uncache
    id=$(submit "$1 cat data data data >/dev/null; grep ^read_bytes /proc/\$\$/io")
    assert_ends "$id" completed
    assert_between $(($(cut -d ' ' -f 2 "$Q/jobs/$id/stdout") >> 20)) 80 120
    assert_lacks "$Q/jobs/$id/why" thrashing
}

test_a_growing_job_has_all_the_cache_that_it_wants() {
    mount_tree
    make_data
    assert_reads_once 'RequestMemory=16 OnMemoryExceeded=grow'
}

test_thrashing_is_said_and_the_advice_ends_it() {
    mount_tree
    make_data
    submit 'RequestMemory=16 Name=tight for _ in {1..100}; do cat data >/dev/null; [ ! -e g.open ] || break; sleep 0.1; done'
    eventually has "$Q/jobs/tight/why" '^Warning: it is thrashing'
    assert_has "$Q/jobs/tight/why" 'echo [0-9]+M > .*RequestMemory'
    open_gate g
    assert_ends tight completed
    assert_has "$Q/jobs/tight/why" '^Warning: it was thrashing'
    assert_between "$(value tight SuggestedMemory)" 88 200
    assert_reads_once "RequestMemory=$(value tight SuggestedMemory)"
}

test_advice_covers_files_that_are_mapped_or_reread_but_not_streamed() {
    mount_tree
    make_data
    submit 'RequestMemory=500 Name=streams cat data >/dev/null'
    assert_ends streams completed
    assert_between "$(value streams SuggestedMemory)" 8 24
    submit 'RequestMemory=500 Name=maps hog -m data 1'
    assert_ends maps completed
    uncache
    submit 'RequestMemory=500 Name=rereads cat data data data >/dev/null'
    assert_ends rereads completed
    for job in maps rereads; do
        assert_between "$(value $job SuggestedMemory)" 84 112
        assert_has "$Q/jobs/$job/why" 'files that it maps or rereads'
    done
}

test_a_run_that_did_not_complete_is_never_told_to_ask_for_less() {
    mount_tree
    submit 'RequestMemory=500 Name=fails exit 1'
    submit 'RequestMemory=500 Name=stopped gate g'
    eventually test -e g.reached
    put "$Q/jobs/stopped/ctl" hold
    assert_ends fails failed
    assert_ends stopped held
    assert_reads "$Q/jobs/fails/SuggestedMemory" 500
    assert_reads "$Q/jobs/stopped/SuggestedMemory" 500
    assert_lacks "$Q/jobs/fails/why" 'ask for'
}

test_a_jvm_works_within_a_request_that_covers_its_needs() {
    command -v javac >/dev/null || skip "needs javac"
    mount_tree
    need_cgroups
    cat >Keep.java <<'END'
public class Keep {
    public static void main(String[] arguments) throws Exception {
        byte[][] kept = new byte[600][];
        for (int i = 0; i < kept.length; i++)
            java.util.Arrays.fill(kept[i] = new byte[256 << 10], (byte) 1);
        Thread.sleep(300);
        System.out.println(kept.length);
    }
}
END
    javac -J-XX:TieredStopAtLevel=1 Keep.java
    printf '#!/bin/sh\nexec java Keep\n' >wrapper
    chmod +x wrapper
    submit 'RequestMemory=256 Name=tight ./wrapper'
    jobfs run -m 1000 -n roomy java Keep
    assert_ends roomy completed
    assert_between "$(value roomy SuggestedMemory)" 200 400
    jobfs run -m "$(value roomy SuggestedMemory)" -n advised java Keep
    for job in tight advised; do
        assert_ends $job completed
        assert_reads "$Q/jobs/$job/stderr" ''
    done
}

# A stand-in with its name, which no command shows.
test_a_jvm_that_starts_unannounced_is_advised_four_times_its_peak() {
    mount_tree
    cp "$(command -v hog)" java
    submit 'RequestMemory=500 Name=job ./j?va 40 0.5'
    assert_ends job completed
    assert_between "$(value job SuggestedMemory)" 160 192
}
