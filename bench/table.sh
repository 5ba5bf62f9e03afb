# shellcheck shell=bash
# Series of figures, and the rows of the table that compare them.

# sample SERIES COMMAND...: adds what the command prints to the series
sample() { "${@:2}" >>"$SCRATCH/$1.series"; }

median() { percentile 50 <"$SCRATCH/$1.series"; }

# Three digits, without an exponent.
rounded() {
    awk -v x="$1" 'BEGIN {size = x < 0 ? -x : x
        printf "%." (size >= 99.95 || size == 0 ? 0 : size >= 9.995 ? 1 : size >= .9995 ? 2 : 3) "f", x}'
}

# figure SERIES UNIT: its median and, of several, its least and greatest
figure() {
    local values
    mapfile -t values < <(sort -g "$SCRATCH/$1.series")
    printf '%s%s' "$(rounded "$(median "$1")")" "$2"
    [ ${#values[@]} = 1 ] || printf ' (%s–%s)' "$(rounded "${values[0]}")" "$(rounded "${values[-1]}")"
}

# verdict NUMBER TARGET, which is like ">= 0.7", or empty
verdict() {
    [ -n "$2" ] || return 0
    if awk "BEGIN {exit !($1 $2)}"; then echo met; else echo MISSED; fi
}

print_row() {
    printf '| %s ' "$@"
    echo '|'
} >>"$TABLE"

spelled() { sed 's/>=/≥/; s/<=/≤/' <<<"$1"; }

# report WHAT UNIT SERIES [TARGET]
report() {
    local target=${4:-}
    print_row "$1" "$(figure "$3" "$2")" '' '' '' "${target:+$(spelled "$target")$2}" \
        "$(verdict "$(median "$3")" "$target")"
}

# compare WHAT UNIT SERIES AGAINST ITS_SERIES [TARGET for the first median over the second]
compare() {
    local ratio target=${6:-} ours
    ours=$(figure "$3" "$2")
    if [ ! -s "$SCRATCH/$5.series" ]; then
        print_row "$1" "$ours" "$4" absent '' "$(spelled "$target")" "${target:+not measured}"
        return
    fi
    ratio=$(calculate "$(median "$3") / $(median "$5")")
    print_row "$1" "$ours" "$4" "$(figure "$5" "$2")" "$(rounded "$ratio")" "$(spelled "$target")" \
        "$(verdict "$ratio" "$target")"
}

# compare_with_slow_peers UNIT SERIES: more rows for the last measure, without targets
compare_with_slow_peers() {
    local peer
    for peer in pueue Slurm HTCondor; do compare '' "$1" "$2" $peer $peer; done
}

# ask PEER TASK COUNT [ROUNDS]: adds to the series named PEER, unless the peer is absent
ask() { sample "$1" peer "$@"; }

is_wanted() { [[ " ${PEERS,,} " == *" ${1,,} "* ]]; }

peer() {
    local status=0
    is_wanted "$1" || return 0
    "$ROOT/bench/peer" "${1,,}" "${@:2}" || status=$?
    [ $status = 0 ] || [ $status = 77 ] || fail "$1 failed at $2"
}

# rounds MOST COMMAND...: so many times, or ROUNDS if that is given
rounds() { times_over "${ROUNDS:-$1}" "${@:2}"; }
