# shellcheck shell=bash
# What `jobfs run --wait` adds to a command, and four parallel builds that share too little memory.

count=$(scaled 200) files=6

# Tables of several lengths, which cost the compiler memory in proportion.
write_project() {
    local i
    mkdir "$1"
    for ((i = 1; i <= files; i++)); do
        awk -v rows="$(scaled $((60000 + (i + $2) % files * 40000)))" 'BEGIN {
            print "const struct {int a, b;} table[] = {"
            for (i = 0; i < rows; i++) print "{" i "," i * 7 "},"
            print "};"}' >"$1/part$i.c"
    done
    # shellcheck disable=SC2016 # make's variables
    printf '%s\n' 'all: $(patsubst %.c,%.o,$(wildcard *.c))' '%.o: %.c; $(LAUNCHER) $(CC) -c $<' >"$1/Makefile"
}

build() { env -u MAKEFLAGS make -s -B -C "$@"; }

in_turn() { for project in project?; do build "$project" "$@"; done; }

at_once() {
    local project pid pids=()
    for project in project?; do
        build "$project" "$@" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
}

# sum_of ATTRIBUTE: over the tree's jobs
sum_of() { cat "$Q"/jobs/*/"$1" | awk '{sum += $1} END {print sum}'; }

# through_tree SERIES CPUS: a new tree, which has learned nothing
through_tree() {
    new_tree builds --cpus "$2" --memory $((need_mib / 3))
    JOBFS=$Q sample "$1" seconds at_once -j$files LAUNCHER='jobfs run --wait'
    assert_eq "$(status_of completed)" $((4 * files))
    sample "$1-kills" calculate "$(sum_of NumJobStarts) - 4 * $files"
    drop_tree
}

# Of the ways that fit into the same memory.
best_fixed() {
    {
        seconds at_once -j1
        seconds in_turn -j"$(nproc)"
    } | percentile 0
}

each_ms() { calculate "$(seconds times_over "$count" "$@") * 1000 / $count"; }

added_ms() { calculate "$(each_ms jobfs run --wait /bin/true) - $(each_ms /bin/true)"; }

round() {
    sample fixed best_fixed
    through_tree by-cpus "$(nproc)"
    through_tree by-memory $((4 * files))
}

new_tree quiet
JOBFS=$Q rounds 5 sample added added_ms
drop_tree

for i in 1 2 3 4; do write_project project$i $i; done
new_tree roomy
JOBFS=$Q build project1 -j$files LAUNCHER='jobfs run --wait'
need_mib=$((4 * $(sum_of MemoryUsage)))
drop_tree
rounds 3 round

report "what \`jobfs run --wait\` adds to a command" ' ms' added '<= 5'
compare "four \`make -j\` at once, which need $need_mib MiB, in a third of that" ' s' by-cpus \
    "the best fixed \`-j\`" fixed '<= 1.15'
report 'compilers that were killed' '' by-cpus-kills '<= 0'
compare 'the same if only memory holds them back' ' s' by-memory "the best fixed \`-j\`" fixed '<= 1.15'
report 'compilers that were killed' '' by-memory-kills '<= 0'
