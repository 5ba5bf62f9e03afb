# shellcheck shell=bash
# How the program is built. `make check-portable` names its file in PORTABLE.
. tests/lib.sh

test_the_portable_file_needs_only_an_old_glibc() {
    [ -n "${PORTABLE:-}" ] || skip "is run by make check-portable"
    readelf -d "$PORTABLE" | sed -n 's/.*(NEEDED).*\[\(.*\)\.so.*/\1/p' >needed
    assert_eq "$(grep -v '^ld-linux' needed | sort | xargs)" 'libc libdl libm libpthread'
    assert_between "$(readelf -V "$PORTABLE" | grep -oE 'GLIBC_2\.[0-9]+' | cut -d . -f 2 | sort -n | tail -n 1)" 2 31

    install -D "$PORTABLE" bin/jobfs
    ln -s jobfs bin/condor_q
    PATH=$WORK/bin:$PATH
    mount_tree
    assert_ends "$(submit true)" completed
    assert_eq "$(readlink "/proc/$(status_of pid)/exe")" "$WORK/bin/jobfs"
    bin/condor_q >listed
    assert_has listed 'Total for'
}

test_the_program_is_hardened() {
    readelf -W --dyn-syms -d -l "$BUILD/jobfs" >elf
    assert_has elf 'FLAGS_1.* NOW PIE'
    assert_has elf GNU_RELRO
    assert_has elf 'GNU_STACK.* RW '
    assert_has elf __stack_chk_fail
}

# compiles GOAL [SETTING...]: how make would compile for it
compiles() {
    env -i PATH="$PATH" make -n -C "$ROOT" BUILD="$WORK/build" "$@" | grep -B 1 ' fs/main.c$' >line
}

test_only_the_checks_make_warnings_errors() {
    compiles install
    assert_lacks line -Werror
    compiles all CPPFLAGS=-U_FORTIFY_SOURCE
    assert_has line -D_FORTIFY_SOURCE=2
    compiles all CFLAGS=-O0
    assert_lacks line FORTIFY
    compiles all CPPFLAGS=-D_FORTIFY_SOURCE=3
    assert_lacks line FORTIFY_SOURCE=2
    compiles test
    assert_has line -Werror
}
