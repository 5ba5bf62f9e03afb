# shellcheck shell=bash
# What is installed stands without the checkout, and the set-up script works with dnf.
. tests/lib.sh

# Runs make on a copy of the program under test, so that tests share no folder and compile nothing.
make_here() {
    install -D "$BUILD/jobfs" "$SCRATCH/build/jobfs"
    MAKEFLAGS='' make -s -C "$ROOT" BUILD="$SCRATCH/build" OBJECTS= ARCHIVE= "$@"
}

install_examples() {
    make_here install PREFIX="$WORK/usr" MANUALS= >/dev/null
    EXAMPLES=$WORK/usr/share/doc/jobfs/examples
}

# example NAME [ARGUMENT...]
example() {
    timeout 200 env -u BUILD PATH="$WORK/usr/bin:/usr/bin:/bin" "$EXAMPLES/$1" "${@:2}" >shown
}

test_the_installed_examples_run() {
    install_examples
    mount_tree
    example draft.sh "$Q"
    assert_has shown '^hello from job'
    touch a.txt
    example fan-out.sh "$Q" ./a.txt
    assert_has shown '^a.txt.gz$'
    example dag/run.sh "$Q"
    assert_eq "$(tail -n 2 shown | xargs)" 'completed 3000000'
    example demo.sh
    assert_has shown '^raising cc to'
}

test_the_installed_policies_run() {
    local script
    install_examples
    for script in "$EXAMPLES"/policy/*.sh; do
        configure <"${script%.sh}.conf"
        mount_tree
        example "policy/${script##*/}" "$Q"
        assert_has shown 'completed|held'
        take_down
        rm -r "$STATE"
    done
}

test_the_installed_pool_runs() {
    local status=0
    need_root
    install_examples
    POOL_INSTALL=no example pool/slurm srun echo ran || status=$?
    [ $status != 77 ] || skip "needs the Slurm that make check-pool-slurm unpacks"
    assert_eq "$status $(cat shown)" '0 ran'
}

test_lintian_reports_no_error() {
    ! is_sanitized || skip "nobody packages a sanitized build"
    command -v lintian >/dev/null || skip "needs lintian"
    make_here deb
    lintian --fail-on error "$SCRATCH"/build/jobfs_*.deb
}

test_the_manual_refers_only_to_what_is_installed() {
    local page path doc=$WORK/usr/share/doc/jobfs
    make_here install PREFIX="$WORK/usr"
    for page in usr/share/man/man*/*; do MANWIDTH=2000 man -l "$page"; done >text
    grep -oE '[^ ("]*(\.md\b|\b(docs|examples|tests|bench|scripts|packaging)/)[^ ),;:"]*' text |
        sed 's/\.$//' | sort -u >paths
    assert_has paths "^$doc/examples/"
    while read -r path; do
        [[ $path == /* && -e $path ]] || fail "a page refers to $path"
    done <paths
    grep -oE '\b(jobfs|condor_)[a-z._]*\([1-8]\)' text | tr '(' . | tr -d ')' | sort -u >pages
    assert_reads pages "$(basename -a usr/share/man/man*/* | sort)"
    assert_lacks text '\bmake (check|bench|test|fuzz)'

    for page in "$doc"/{,docs/,docs/development/}*.md; do
        while read -r path; do
            [ -e "${page%/*}/$path" ] || fail "$page links to $path"
        done < <(grep -oE '\]\([a-zA-Z./_-]+[#)]' "$page" | sed 's/^..//; s/.$//')
    done
}

# Stand-ins play a machine that has dnf, and of all packages gcc alone.
test_the_setup_script_speaks_dnf() {
    mkdir bin
    ln -s "$(command -v awk)" /bin/{cat,sed,tr} /usr/bin/dirname bin
    put bin/id $'#!/bin/sh\necho 0'
    put bin/dnf $'#!/bin/sh\necho "$@" >asked'
    put bin/rpm $'#!/bin/sh\n[ "$3" = gcc ]'
    chmod +x bin/{id,dnf,rpm}
    PATH=$WORK/bin "$ROOT/scripts/install-packages" build demo test manual lint 2>complaints
    assert_reads complaints ""
    assert_has asked '^install -y -q glibc-devel .*fuse3-devel glib2-devel .*check-devel'
    assert_lacks asked ' gcc|-dev\b'
}
