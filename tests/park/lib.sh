# shellcheck shell=bash
# Real programs as jobs of the tree $Q, in the current folder. tests/park/programs lists them.
. "$(dirname "${BASH_SOURCE[0]}")/../park-lib.sh"

make_inputs() {
    seq 60000 | awk '{print $1 * 7919 % 100003}' >numbers
    head -n 400 numbers | awk '{print "int f" NR "(int x) { return x * " $1 "; } /* " sprintf("%400s", "") "*/"}' >source.c
    { echo 'create table t(x); begin;' && head -n 8000 numbers | sed 's/.*/insert into t values (&);/' &&
        echo 'commit; select count(*), sum(x) from t;'; } >statements
    # shellcheck disable=SC2016 # make expands it
    { head -n 20000 numbers | sed 's/^/N += /' && printf 'all:\n\techo $(words $(N))\n'; } >rules
    cat >Sum.java <<'END'
public class Sum {
    public static void main(String[] words) {
        var lines = new java.io.BufferedReader(new java.io.InputStreamReader(System.in)).lines();
        System.out.println(lines.mapToLong(Long::parseLong).sorted().sum());
    }
}
END
    if command -v javac >/dev/null; then javac Sum.java; fi
}

# each_program FUNCTION: calls it with the NAME, INPUT and LINE of those that are installed
each_program() {
    local name input line
    while read -r name input line; do
        if command -v "${line%% *}" >/dev/null; then "$1" "$name" "${input#<}" "$line" </dev/null; fi
    done < <(grep '^[a-zA-Z]' "$ROOT/tests/park/programs")
}

run_unparked() {
    bash -c "cat $2 | $3" >"$1.expected"
    [ -s "$1.expected" ] || fail "$1 prints nothing"
}

# Half of the input is more than a pipe holds, so at the gate the program has begun its work.
start_program() {
    local half=$(($(wc -c <"$2") / 2))
    [ -e "$1.expected" ] || run_unparked "$@"
    echo "{ head -c $half $2; $BUILD/tests/programs/gate $1; tail -c +$((half + 1)) $2; } | $3" >"$1.sh"
    submit "Name=$1 RequestMemory=400 bash -o pipefail $1.sh" >/dev/null
    eventually test -e "$1.reached"
    echo "started $1, after $SECONDS s"
}

judge_program() {
    local state
    open_gate "$1"
    state=$(timeout "$DEADLINE" cat "$Q/wait/$1") || true
    if [ "$state" != completed ] || ! cmp -s "$1.expected" "$Q/jobs/$1/stdout"; then
        echo "WRONG $1: it is $state: $(head -c 300 "$Q/jobs/$1/stderr")"
    elif [ -e "$1.refused" ]; then
        echo "refused $1: $(cat "$1.refused")"
    elif ! reads "$Q/jobs/$1/NumJobStarts" 1; then
        echo "restarted $1: $(sed -n 's/.*Reason: //p' "$Q/jobs/$1/log")"
    else
        echo "survived $1"
    fi
}

# Nine in ten must survive, and none may give a wrong result. One that is absent is skipped.
judge_programs() {
    local all survived wrong listed
    each_program judge_program | tee verdicts
    all=$(grep -cE '^(WRONG|refused|restarted|survived) ' verdicts)
    survived=$(grep -c ^survived verdicts) wrong=$(grep -c ^WRONG verdicts) || true
    listed=$(grep -c '^[a-zA-Z]' "$ROOT/tests/park/programs")
    [ $((survived * 10)) -ge $((all * 9)) ] || wrong=$((all - survived))
    echo "$survived passed, $wrong failed, $((listed - survived - wrong)) skipped"
    [ "$wrong" = 0 ]
}
