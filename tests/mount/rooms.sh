# shellcheck shell=bash
# scripts/check-rooms, on a small tree of its own: what must fail does.
. tests/lib.sh

# source_file PATH LINE...: writes and compiles it
source_file() {
    mkdir -p "${1%/*}" "build/obj/${1%/*}"
    printf '%s\n' "${@:2}" >"$1"
    cc -iquote . -c -o "build/obj/${1%.c}.o" "$1"
}

check_rooms() { BUILD=build scripts/check-rooms >report 2>&1; }

small_tree() {
    mkdir conf exec scripts
    cp "$ROOT/scripts/check-rooms" scripts
    source_file sched/core/low.c 'void low(void) {}'
    source_file sched/why/high.c 'void low(void); void high(void) { low(); }'
    source_file fs/main.c 'void high(void); int main(void) { high(); }'
    touch sched/why/high.h sched/job.h
    check_rooms || fail "$(cat report)"
}

test_a_call_upwards_fails() {
    small_tree
    source_file sched/core/up.c 'void high(void); void up(void) { high(); }'
    assert_fails check_rooms
    assert_has report '^sched/core/up.c calls high of sched/why/high.c$'
}

test_an_include_upwards_fails_unless_it_is_public() {
    small_tree
    source_file sched/core/up.c '#include "sched/job.h"' 'int up;'
    check_rooms
    source_file sched/core/up.c '#include "sched/why/high.h"' 'int up;'
    assert_fails check_rooms
    assert_has report '^sched/core/up.c includes sched/why/high.h$'
}

test_a_loose_file_and_an_unknown_folder_fail() {
    small_tree
    source_file sched/loose.c 'int loose;'
    source_file sched/attic/new.c 'void low(void); void new(void) { low(); }'
    assert_fails check_rooms
    assert_has report '^sched/loose.c$'
    assert_has report '^sched/attic is missing from FLOORS$'
}
