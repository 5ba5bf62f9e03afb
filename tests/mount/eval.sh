# shellcheck shell=bash
# `jobfs eval`, which needs no mount.
. tests/lib.sh

test_values_print_as_literals() {
    assert_eq "$(jobfs eval '{1 + 1, 3 / 2.0, "a\tb", Nope, 1 / 0}')" \
        '{2, 1.5, "a\tb", undefined, error}'
    assert_eq "$(jobfs eval -- -7)" -7
}

test_my_and_target() {
    assert_eq "$(jobfs eval --my '[RequestMemory = Max(500, MemoryUsage)]' \
        --target '[Memory = 2048]' 'TARGET.Memory - RequestMemory')" 1548
    assert_eq "$(LC_ALL=C jobfs eval --my '[Name = "é"]' Name)" '"é"'
}

assert_exits_2() {
    local status=0
    jobfs eval "$@" >out 2>err || status=$?
    assert_eq $status 2
    assert_reads out ""
}

test_mistakes_exit_2_and_say_why() {
    assert_exits_2 'Memory > 2GB'
    assert_has err 'column 11'
    assert_has err 'no unit'
    assert_exits_2 --target '[a = ]' a
    assert_has err '--target: syntax error'
    assert_exits_2 "$(printf '(%.0s' {1..5000})"
    assert_has err '500 levels'
    assert_exits_2 1 + 2
}

test_an_unknown_function_is_named() {
    assert_eq "$(jobfs eval 'sqrt(4)' 2>err)" error
    assert_has err 'no function sqrt'
}
