# shellcheck shell=bash
# Completion for jobfs. Commands and options come from --help, and jobs from the tree. Names are
# users' text, so they never go through `compgen -W`, which would expand them.

# Offers the lines of stdin that start with the word at the cursor.
_jobfs_offer() {
    local line
    while IFS= read -r line; do
        [[ $line != "$word"* ]] || COMPREPLY+=("$line")
    done
}

# The trees that we can read.
_jobfs_trees() {
    local tree type
    while read -r _ tree type _; do
        [[ $type == fuse.jobfs ]] || continue
        printf -v tree %b "$tree"
        [[ ! -d $tree/jobs ]] || printf '%s\n' "$tree"
    done </proc/self/mounts
}

# _jobfs_list FOLDER
_jobfs_list() { command ls -U -- "${JOBFS:-$(_jobfs_trees)}/$1" 2>/dev/null; }

# Offers what `compgen FLAG` does, as paths.
_jobfs_paths() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen "$1" -- "$word")
}

# What an option's value is called in $help, such as FILE; nothing if it takes none.
_jobfs_value_of() {
    local pattern=" $1(, --[a-z-]+)?=([^ ]+)"
    [[ $1 =~ ^--?[a-z-]+$ && $help =~ $pattern ]] && printf '%s\n' "${BASH_REMATCH[2]}"
}

# Whether a word before the cursor is no option or value. Bash splits words at =.
_jobfs_has_operand() {
    local i
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == [-=]* || ${COMP_WORDS[i - 1]} == = ]] ||
            _jobfs_value_of "${COMP_WORDS[i - 1]}" >/dev/null || return 0
    done
    return 1
}

_jobfs_operand() {
    case $1 in
    mount) _jobfs_paths -d ;;
    unmount) compopt -o filenames 2>/dev/null; _jobfs_offer < <(_jobfs_trees) ;;
    run) _jobfs_paths -c ;;
    wait | diff | ls | why | log | ctl)
        if [[ $1 == ctl ]] && ((COMP_CWORD == 2)); then
            _jobfs_offer < <(printf '%s\n' submit hold release remove evict suspend continue park \
                signal rerun set pause drain resume reload)
            return
        fi
        _jobfs_offer < <(_jobfs_list jobs && [[ $1 != diff ]] && _jobfs_list batches && echo all)
        ((${#COMPREPLY[@]} == 0)) || mapfile -t COMPREPLY < <(printf '%q\n' "${COMPREPLY[@]}")
        ;;
    report) _jobfs_offer < <(printf '%s\n' today yesterday 12h 7d 30d all) ;;
    top | eval) ;;
    *) _jobfs_paths -f ;;
    esac
}

_jobfs() {
    local word=$2 option=$3 program=${1/#\~/$HOME} command=${COMP_WORDS[1]} help value
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _jobfs_offer < <("$program" --help | sed -n 's/^  jobfs \([a-z_-]*\).*/\1/p'
            printf '%s\n' --help --version)
        return
    fi
    "$program" --help | grep -qF "  jobfs $command " || return 0
    help=$("$program" "$command" --help)
    [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}

    if [[ $command == run ]] && _jobfs_has_operand; then
        _jobfs_paths -f
    elif value=$(_jobfs_value_of "$option"); then
        case $value in
        FILE) _jobfs_paths -f ;;
        DIR) _jobfs_paths -d ;;
        esac
    elif [[ $word == -* ]]; then
        _jobfs_offer < <(sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p' <<<"$help")
    else
        _jobfs_operand "$command"
    fi
}

complete -F _jobfs jobfs
