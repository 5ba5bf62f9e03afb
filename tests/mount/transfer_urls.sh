# shellcheck shell=bash
# Inputs by http and https, from servers of the test's own on loopback.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/lib.sh

describe() { printf '%s\n' "$@" queue >job.sub; }

# listens PID: sets PORT to that of its socket
listens() {
    local socket
    socket=$(find "/proc/$1/fd" -lname 'socket:*' -printf '%l' | tr -dc 0-9)
    PORT=$(awk -v inode="$socket" '$4 == "0A" && $10 == inode { print substr($2, 10) }' /proc/net/tcp)
    [ -n "$PORT" ] && PORT=$((16#$PORT))
}

# serve COMMAND...: runs it in www/, and sets PORT
serve() {
    type -P curl busybox openssl >/dev/null || skip "needs curl, busybox and openssl"
    mkdir -p www
    echo fetched >www/data
    (cd www && exec "$@") </dev/null >/dev/null 2>&1 &
    at_exit kill $!
    eventually listens $!
}

serve_http() {
    serve busybox httpd -f -p 127.0.0.1:$((20000 + $$ % 12000))
    URL=http://127.0.0.1:$PORT
}

test_inputs_the_program_and_stdin_are_fetched() {
    serve_http
    printf '#!/bin/sh\ncat - data "$1" local >result\n' >www/program
    echo odd >'www/[1-2]'
    echo here >local
    mount_tree
    describe "executable = $URL/program" 'arguments = [1-2]' "input = $URL/data" \
        "transfer_input_files = $URL/data?key=1, $URL/[1-2], local"
    jobfs submit job.sub 2>warnings
    assert_ends 1.0 completed
    assert_reads warnings ''
    assert_reads result $'fetched\nfetched\nodd\nhere'
    [ ! -e data ]
}

test_a_failed_fetch_holds_the_job_until_it_works() {
    serve_http
    mount_tree
    describe 'shell = cp later result' "transfer_input_files = $URL/later" queue "transfer_input_files = $URL/"
    jobfs submit job.sub
    assert_ends 1.0 held
    assert_reads "$Q/jobs/1.0/HoldReasonCode" 13
    assert_has "$Q/jobs/1.0/why" "cannot fetch $URL/later: .*404"
    assert_ends 1.1 held
    assert_has "$Q/jobs/1.1/why" 'does not end in the name of a file'
    cp www/data www/later
    put "$Q/jobs/1.0/ctl" release
    assert_ends 1.0 completed
    assert_reads result fetched
}

test_https_needs_a_certificate_that_the_job_trusts() {
    type -P openssl >/dev/null || skip "needs openssl"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert \
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>/dev/null
    serve openssl s_server -WWW -accept 127.0.0.1:0 -key ../key -cert ../cert
    mount_tree
    describe 'shell = cp data result' "transfer_input_files = https://127.0.0.1:$PORT/data" queue \
        "environment = CURL_CA_BUNDLE=$WORK/cert"
    jobfs submit job.sub
    assert_ends 1.0 held
    assert_has "$Q/jobs/1.0/HoldReason" certificate
    assert_ends 1.1 completed
    assert_reads result fetched
}

test_the_owner_fetches_and_a_removal_ends_the_fetch() {
    need_root
    serve_http
    mkdir www/cgi-bin
    printf '#!/bin/sh\ntouch %s/asked\nexec %s a\n' "$WORK" "$(type -P gate)" >www/cgi-bin/slow
    sed -i "2a cd $WORK" www/cgi-bin/slow
    chmod +x www/cgi-bin/slow
    at_exit open_gate a
    chmod 755 "$SCRATCH"
    setpriv --reuid 61001 --regid 61001 --clear-groups test -x "$WORK" || skip "other users cannot reach $WORK"
    mount_tree --shared
    describe 'executable = /bin/true' "transfer_input_files = $URL/cgi-bin/slow"
    setpriv --reuid 61001 --regid 61001 --clear-groups cp job.sub "$Q/submit"
    eventually test -e asked
    curl=$(pgrep -u 61001 -f "curl.*$URL/cgi-bin/slow")
    put "$Q/jobs/1.0/ctl" remove
    assert_ends 1.0 removed
    eventually is_gone "$curl"
}
