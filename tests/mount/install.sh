# shellcheck shell=bash
# make install, the package and the manual pages.
. tests/lib.sh

# Runs make on a copy of the program under test, so that tests share no folder and compile nothing.
make_here() {
    install -D "$BUILD/jobfs" "$SCRATCH/build/jobfs"
    MAKEFLAGS='' make -s -C "$ROOT" BUILD="$SCRATCH/build" OBJECTS= ARCHIVE= "$@"
}

# The README's example, with nothing of the checkout on the PATH.
assert_example_runs_from() {
    mkdir q
    seq 5000000 >big.txt
    at_exit "$1/bin/jobfs" unmount "$WORK/q"
    sed -n '/^jobfs mount ~\/q/,/^```/p' "$1/share/doc/jobfs/README.md" | sed '$d' >example.sh
    HOME=$WORK PATH=$1/bin:/usr/bin:/bin timeout "$DEADLINE" bash -e example.sh >output
    assert_eq "$(grep -xE 'held|completed' output | xargs)" 'held completed'
    assert_eq "$(readlink "/proc/$(sed -n 's/^pid  *//p' q/status)/exe")" "$1/bin/jobfs"
}

test_install_and_uninstall() {
    local root="$WORK/a stage/opt/jobfs" tool
    (umask 077 && make_here install DESTDIR="$WORK/a stage" PREFIX=/opt/jobfs)
    assert_eq "$(ls "$root/bin")" jobfs
    assert_eq "$(find "$root" -mindepth 1 ! -perm -o=r)" ""
    for tool in "$BUILD"/compat/*; do
        assert_eq "$("$root/lib/jobfs/compat/${tool##*/}" --help 2>&1)" "$("$tool" --help 2>&1)"
    done
    assert_has "$root/lib/systemd/system/jobfs.service" '"/opt/jobfs/bin/jobfs" mount'
    assert_has "$root/share/systemd/user/jobfs.service" '"/opt/jobfs/bin/jobfs" mount'
    assert_eq "$(grep -rIlE "@PREFIX@|$WORK" "$root")" ""

    assert_fails make_here install DESTDIR="$WORK/" PREFIX=relative
    assert_has "$SCRATCH/output" 'PREFIX must start with /'

    touch "$root/bin/other"
    make_here uninstall DESTDIR="$WORK/a stage" PREFIX=/opt/jobfs
    assert_eq "$(find "$root" ! -type d)" "$root/bin/other"
}

test_the_package_runs_the_readme_example() {
    local library
    command -v dpkg-deb >/dev/null || skip "needs dpkg"
    make_here deb
    mv "$SCRATCH"/build/jobfs_*.deb jobfs.deb
    assert_eq "jobfs $(dpkg-deb -f jobfs.deb Version)" "$(jobfs --version)"
    dpkg-deb -f jobfs.deb Depends >depends
    for library in fuse3 libfuse3 libglib2 libsqlite3 libconfig libpcre2 libjansson; do
        assert_has depends "(^| )$library"
    done
    # With no scripts and no links from a target, installing it cannot start anything.
    assert_eq "$(dpkg-deb --ctrl-tarfile jobfs.deb | tar t | xargs)" './ ./control ./md5sums'
    dpkg-deb -c jobfs.deb >contents
    assert_lacks contents '\.wants|\./etc'
    assert_eq "$(grep -v ' root/root ' contents)" ""

    dpkg-deb -x jobfs.deb unpacked
    assert_example_runs_from "$WORK/unpacked/usr"
}

test_the_manual_pages_keep_every_word_of_code() {
    local pair page text code
    make_here man
    for pair in jobfs.1:commands jobfs.conf.5:configuration jobfs.7:{tree,jobs,memory,scheduling}; do
        page=${pair%:*}
        MANWIDTH=2000 man --warnings -l "$SCRATCH/build/man/$page" 2>warnings | tr -s ' ' >text
        assert_reads warnings ""
        assert_lacks text '\]\(|^ ?\| |^ ?: '
        # shellcheck disable=SC2016 # Markdown's backquotes
        grep -v '```' "$ROOT/docs/${pair#*:}.md" | tr -s '\n ' ' ' | grep -o '`[^`]*`' |
            sed 's/`//g; s/\\|/|/g' | sort -u >wanted
        text=$(<text)
        while read -r code; do
            [[ $text == *"$code"* ]] || fail "$page lacks: $code"
        done <wanted
    done
}

test_each_command_has_help() {
    local command
    jobfs --help | sed -n 's/^  jobfs \([a-z_-]*\).*/\1/p' >commands
    assert_has commands '^mount$'
    while read -r command; do
        jobfs "$command" --help >help
        assert_has help "^  jobfs $command "
        assert_fails jobfs "$command" --no-such-option
    done <commands
}
