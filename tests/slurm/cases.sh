# shellcheck shell=bash disable=SC2016 # the jobs expand what is in single quotes
# Cases that are put to the real Slurm and to jobfs. Each `case_NAME` runs in an empty folder, and
# prints only what is the same on any machine. answers/NAME.txt has Slurm's answer.

# Slurm gives a job without it a whole node's memory, and so runs such jobs one at a time.
SMALL=--mem=50

# script LINE...: writes job.sh
script() { printf '%s\n' '#!/bin/bash' "$@" >job.sh; }

# until_true COMMAND...
until_true() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        "$@" && return
        sleep 0.05
    done
    echo "never came true: $*"
}

has_left() { [ -z "$(squeue -h -j "$1" 2>/dev/null)" ]; }
shows() { [ "$(squeue -h -t all -j "$1" -o "$2")" = "$3" ]; }
fields() { scontrol show job "$1" | grep -oE "\<($2)=[^ ]*" | xargs; }

# held LABEL FORMAT OPTION...: how squeue shows job.sh, or the status with which sbatch refuses it
held() {
    local id
    printf '%s: ' "$1"
    id=$(sbatch --parsable -H "${@:3}" job.sh 2>/dev/null) || { echo "refused, $?" && return; }
    squeue -h -j "$id" -o "$2" | sed "s/\<${id}_/ID_/; s|$PWD|DIR|"
    scancel "$id"
}

case_directives() {
    local lines
    while IFS= read -r lines; do
        script "$(printf '%b' "$lines")" true
        held "$lines" '%j|%C|%l|%k' "$SMALL"
    done <<'END'
#SBATCH -J plain
#SBATCH -Jjoined -c2
#SBATCH --job-name spaced --cpus-per-task 2
#SBATCH --job-name="two words" --comment='it is "so"'
#SBATCH -J name # a comment, with an ' in it
#SBATCH -J name#tail
#SBATCH -J "quoted#tail"
#SBATCH -J escaped\\#
#SBATCH\t-J\ttabs
#SBATCH--job-name=tight
#SBATCH --job=short --cpus-per-t=2 --comm=c
#SBATCH --cpus=2
#SBATCH --time 5 --time 7
#SBATCH -J one\n\n# remark\n  # indented remark\n#SBATCH -c 2
#SBATCH -J one\nset -e\n#SBATCH -c 2
 #SBATCH -J indented
# SBATCH -J apart
##SBATCH -J off
#sbatch -J lower
#SBATCH
#SBATCH -J $HOME
#SBATCH -J=equals
#SBATCH --job-name = apart
#SBATCH --job-name=
#SBATCH -J "open
#SBATCH -J two words
#SBATCH --no-such-option
#SBATCH -Z
#SBATCH --hold=yes
#SBATCH -c
#SBATCH -c 0
#SBATCH -c two
#SBATCH -n 2 -c 2
#SBATCH -N 1 --ntasks-per-node=3
#SBATCH -N 1-2 --tasks-per-node 2
#SBATCH -n 4 --overcommit -N 1
#SBATCH --mail-type=END,FAIL --mail-user=someone@example.org --hint=nomultithread
#SBATCH --signal=B:USR1@30 --open-mode=append --no-requeue --nice
#SBATCH --signal=NOSUCH
#SBATCH --open-mode=x
#SBATCH --begin=soon
#SBATCH --gres=gpu:1
#SBATCH --gres=nosuch:1
#SBATCH --dependency=nosuch:1
END
}

case_odd_directives() {
    local lines
    while IFS= read -r lines; do
        script "#SBATCH --mem=10 $(printf '%b' "$lines")" true
        held "$lines" '%j|%C|%l|%k|%m|%a|%y|%S'
    done <<'END'
-J "a\\"b"
-J 'a\\b'
--comment "" -J x
-J x \\\n#SBATCH -c 2
-J x ; true
--time=00:10:00\t\t# (hh:mm:ss)
--time=10:00 --time-min=5
--time=1-
--time=1-00:00
--time=
-t=5
-c=2
--time=-1
--time=:30
G
--ntasks=1 --nodes=2
--nodes=1-1
--node=1
--ntask=2
--tasks=2
--cpus_per_task=2
-n 2 --ntasks-per-node=4 -N 1
--ntasks-per-core=1 --threads-per-core=1 -c 2
--workdir=/tmp
--out=x --err=y --part=main --acc=Lab
--nice=10
--nice 10
--priority=5
--exclusive=user
--exclusive=x
--mail-type=bogus
--mail-type ALL --get-user-env --requeue
--begin=2037-01-20T12:34:00
--begin=2037-01-20
--begin=01/20/37
--begin=now
--signal=10@5
--signal=R:TERM
--signal=B:SIGTERM@99999
--gres=gpu:0
--gpus=0
--gres=none
--dependency=
--dependency=afterok:
--wrap=true
-B 1:1:1
--export=
--tmp=0 --cpu-freq=high
--
-J
-J\n#SBATCH -c 2
-a 1-3:1%0
-a [1-3]
-a 3,1,1
-a 001-003
-a 1-20:5
-a 1-200:5
-a 1-3,
-a "1, 3"
END
}

case_times_and_sizes() {
    local value
    script true
    for value in 5 90 1:30 0:05 1:02:03 01:00:00 48:00:00 0:90:00 2-0 1-12 1-2:30 3-04:05:06 0 UNLIMITED \
        infinite 1h 1.5 1:2:3:4; do
        held "-t $value" %l "$SMALL" -t "$value"
    done
    for value in 100 100M 100m 100MB 1G 1gb 1024 2048K 1.5G 1X -5; do
        held "--mem=$value" %m --mem="$value"
    done
    held per-cpu '%m %C' --mem-per-cpu=20M -c 2
    held both %m --mem=10 --mem-per-cpu=10
}

case_precedence() {
    script '#SBATCH -J script -t 1 --mem=10 -A lab' true
    held script '%j %l %m %a'
    SBATCH_JOB_NAME=variable SBATCH_TIMELIMIT=2 SBATCH_ACCOUNT=other held variables '%j %l %m %a'
    SBATCH_JOB_NAME=variable SBATCH_MEM_PER_NODE=30 held line '%j %l %m' -J line -t 3
    mkdir sub
    held directory %Z -D sub
    script true
    held 'default name' %j "$SMALL"
}

case_refusals() {
    echo true >bare.sh
    : >empty.sh
    script true
    local words
    for words in bare.sh empty.sh missing.sh '--wrap=true job.sh' '-a 5-1 job.sh' '-a x job.sh'; do
        # shellcheck disable=SC2086 # several words
        sbatch $words 2>/dev/null
        echo "sbatch $words: $?"
    done
    for words in 'squeue -j 999999' 'squeue -h -j 999998,999999' 'squeue -t nosuch' 'squeue --nosuch' scancel \
        'scancel 999999' 'scancel x' 'scancel -u nosuchuser' 'scontrol show job 999999' 'scontrol hold 999999' 'scontrol nosuch' \
        'sinfo --nosuch' 'srun --nosuch true'; do
        $words 2>/dev/null
        echo "$words: $?"
    done
}

case_running() {
    local id
    script '#SBATCH -J "my job" -c 2 --mem=60 -A lab -n 1' 'echo "$# [$1] [$2] ${0##*/} $PWD"' 'echo error >&2' \
        'env | grep -E "^(ENVIRONMENT|SLURM_(JOB_(NAME|ACCOUNT|NUM_NODES|CPUS_PER_NODE|PARTITION)|CPUS_|MEM|NTASKS|NPROCS|NNODES|PROCID|SUBMIT_DIR|TASKS))" | sort' \
        'echo "$SLURM_JOB_ID $SLURM_JOBID"; exported' 'exit 3'
    # shellcheck disable=SC2317 # the job calls it
    exported() { echo function; }
    export -f exported
    id=$(sbatch -H job.sh 'a b' --c)
    echo "${id% *}"
    id=${id##* }
    script 'echo changed'
    fields "$id" 'JobState|Reason|NumCPUs|MinMemoryNode|TimeLimit|Std...?' | sed "s|$PWD|DIR|g; s/-$id\./-ID./g"
    scontrol release "$id"
    until_true has_left "$id"
    fields "$id" 'JobState|Reason|ExitCode'
    sed "s|$PWD|DIR|; s/^$id $id$/ID ID/" "slurm-$id.out"
}

case_waiting() {
    sbatch -Q -W "$SMALL" -o out --wrap 'echo $SLURM_JOB_NAME; exit 7' >/dev/null
    echo "$? $(cat out)"
    printf '#!/usr/bin/env perl\n#SBATCH -o out --open-mode=append\nprint "perl\\n";\n' |
        sbatch -W "$SMALL" >/dev/null
    echo "$? $(xargs <out)"
    sbatch -W "$SMALL" -o /dev/null -a 1-3 --wrap 'exit $((SLURM_ARRAY_TASK_ID % 3))' >/dev/null
    echo "array $?"
    sbatch -W "$SMALL" -o /dev/null --wrap 'kill -9 $$' >/dev/null
    echo "killed $?"
    fields "$(sbatch --parsable -W "$SMALL" -o missing/out --wrap true)" 'JobState|ExitCode'
}

case_files() {
    local id
    echo given >in
    id=$(sbatch --parsable -W "$SMALL" -J n -i in -o 'o-%x-%j-%A-%a-%%-%J' -e 'e-%6j-%n-%t' --wrap 'cat; echo e >&2')
    sbatch -W "$SMALL" -o 'literal\%j' --wrap 'echo l' >/dev/null
    grep -r . . | sed "s/$(printf %06d "$id")/PADDED/; s/-$id\>/-ID/g" | sort
}

case_export() {
    local value
    for value in ALL NONE KEPT NEW=1 ALL,NEW=1,KEPT=2 'NEW=a b'; do
        KEPT=k OTHER=o sbatch -W "$SMALL" -o "out-$value" --export="$value" \
            --wrap 'echo "[$KEPT] [$OTHER] [$NEW] ${SLURM_JOB_ID:+id}"' >/dev/null &
    done
    wait
    grep . out-* | sort
}

case_arrays() {
    local id range
    script true
    for range in 1-5 0-9%2 1,3,8 1-3,7-9 4 1-100:5%2 1-20:2 0-10:2; do held "$range" '%i %K' "$SMALL" -a "$range"; done
    held each '%i %K' "$SMALL" -a 2-6:2 | head -n 1 | cut -d'[' -f1
    script 'echo $SLURM_ARRAY_TASK_{ID,COUNT,MIN,MAX,STEP}; echo $SLURM_JOB_ID >>ids' \
        'mkdir alone && sleep 0.05 && rmdir alone'
    id=$(sbatch --parsable -H "$SMALL" -a 1-7:2%1 job.sh)
    scancel "${id}_3"
    squeue -r -h -j "$id" -o '%i %t' | sed "s/^$id/ID/" | sort
    scontrol release "$id"
    until_true has_left "$id"
    grep . slurm-* | sed "s/-${id}_/-ID_/"
    echo "$(sort -u ids | wc -l) ids"
}

case_dependencies() {
    local bad id kind ids=()
    bad=$(sbatch --parsable -H "$SMALL" -o /dev/null --wrap false)
    for kind in afterok afterany afternotok after; do
        ids+=("$(sbatch --parsable "$SMALL" -o /dev/null -d "$kind:$bad" --wrap "touch $kind")")
    done
    ids+=("$(sbatch --parsable "$SMALL" -d "afterok:$bad" --kill-on-invalid-dep=yes --wrap true)")
    until_true shows "${ids[0]}" %R '(Dependency)'
    ls
    scontrol release "$bad"
    for id in "${ids[@]:1}"; do until_true has_left "$id"; done
    until_true shows "${ids[0]}" %r DependencyNeverSatisfied
    for id in "${ids[@]}"; do squeue -h -t all -j "$id" -o %T; done
    scancel "${ids[0]}"
    ls
}

case_queue() {
    local id name=queue$$
    id=$(sbatch --parsable -H "$SMALL" -J "$name" -t 90 --wrap true)
    {
        squeue -j "$id" -o '%.18i %.9P %.8q %.2t %.10M %.6D %R'
        squeue -h -n "$name" -O 'state:12,reason:.14|,timelimit,numcpus:'
        squeue -h --me --name="$name" --states=pending,running --format='%i %T|%3j|%.6m'
        squeue -h -u "$(id -un)" -n "$name" -t R
        scontrol update JobId="$id" TimeLimit=2-0 Comment=new
        squeue -h --job "$id" -o '%l %k'
        scancel -n "$name"
        squeue -h -j "$id" -t all -o '%t %T'
        squeue -j "$id" | head -n 1
        sinfo | head -n 1
        sinfo -h -o '%P %a %l'
    } | sed "s/^ *$id /ID /"
}

case_steps() {
    script '#SBATCH -N 1 -n 2 --mem=50 -o out' \
        'srun -l sh -c "echo \$SLURM_PROCID/\$SLURM_NTASKS step \$SLURM_STEP_ID" | sort' \
        'srun -n1 --cpu-bind=q sh -c "exit 4" 2>/dev/null; echo $?' \
        'echo input | srun cat' \
        'srun -n 3 true 2>/dev/null; echo $?' \
        'srun -n 1 no-such-program 2>/dev/null; echo $?' \
        'srun -n 1 sh -c "kill -9 \$\$" 2>/dev/null; echo $?' \
        'srun --unbuffered --output task-%t sh -c "echo \$SLURM_LOCALID"; grep . task-*'
    sbatch -W job.sh >/dev/null
    cat out
    echo in | srun "$SMALL" -J alone sh -c 'cat; echo $SLURM_JOB_NAME $SLURM_NTASKS; exit 5' 2>/dev/null
    echo $?
}

case_signals() {
    local id
    echo 'trap "echo step >>got" USR1; touch ready; for i in $(seq 600); do sleep 0.1; done 2>/dev/null' >step.sh
    script "#SBATCH $SMALL -o /dev/null" 'trap "echo script >>got" USR1' 'srun bash step.sh &' 'until wait; do :; done'
    id=$(sbatch --parsable job.sh)
    until_true test -e ready
    scancel -s USR1 "$id"
    until_true grep -qs step got
    scancel -b --signal=SIGUSR1 "$id"
    until_true grep -qs script got
    cat got
    scancel "$id"
    until_true has_left "$id"
    fields "$id" 'JobState|ExitCode'
}

case_dates() {
    local value year=$(($(date +%Y) + 1))
    script true
    for value in 01/20/37-14:30 01.20.37 012037 1/5/37 2037-01-20-14:30 '2037-01-20 2:30 PM' 2037-01-20Tnoon \
        13/01/37 now-1hour; do
        held "--begin=$value" %S "$SMALL" --begin="$value"
    done
    held 'no year' %S "$SMALL" --begin=01/01 | sed "s/$year/NEXT/"
    SLURM_TIME_FORMAT=relative held relative %S "$SMALL" --begin=2037-01-20
}

case_deadlines() {
    local id options
    script true
    for options in '--deadline=2037-01-20T12:00' '--deadline=now+1hour -t 30' '--deadline=now+1hour -t 90' \
        '--deadline=now+1hour -t 90 --time-min=30' '--deadline=now+1hour --begin=now+2hours' \
        --deadline=2001-01-01 --deadline=soon; do
        # shellcheck disable=SC2086 # several words
        held "$options" %T "$SMALL" $options
    done
    id=$(sbatch --parsable -H "$SMALL" --deadline=2037-01-20T12:00 job.sh)
    fields "$id" Deadline
    scancel "$id"
    sbatch -W "$SMALL" -o /dev/null -t 5 --deadline=now+1hour job.sh >/dev/null
    echo "in time: $?"
    id=$(sbatch --parsable "$SMALL" -t 90 --deadline=now+1hour job.sh)
    until_true has_left "$id"
    fields "$id" 'JobState|Reason|ExitCode'
}

case_delays() {
    local first later id value
    script true
    first=$(sbatch --parsable -H "$SMALL" -o /dev/null job.sh)
    for value in after:ID+5 after:ID+0 after:ID+x; do
        held "$value" %T "$SMALL" -d "${value/ID/$first}"
    done
    later=$(sbatch --parsable "$SMALL" -d "after:$first+30" job.sh)
    id=$(sbatch --parsable "$SMALL" -o /dev/null -d "afterok:$first" job.sh)
    scontrol release "$first"
    until_true has_left "$id"
    squeue -h -j "$later" -o '%T %r'
    scancel "$later"
}

case_updates() {
    local first id words name=updates$$
    first=$(sbatch --parsable -H "$SMALL" --wrap true)
    id=$(sbatch --parsable -H "$SMALL" -o /dev/null -t 60 -d "afterok:$first" --wrap true)
    for words in 'jobid=ID name=new' 'job ID TimeLimit=30' 'JobId=ID TimeLimit=+10' 'JobId=ID TimeLimit-=15' \
        'JobId=ID StartTime=2037-01-20T12:00' 'JobId=ID StartTime=soon' 'JobId=ID Nosuch=1'; do
        # shellcheck disable=SC2086 # several words
        scontrol update ${words/ID/$id} 2>/dev/null
        echo "$words: $? $(squeue -h -j "$id" -o '%j %l %S')"
    done
    scontrol update JobId="$id" StartTime=now Name="$name" Dependency="afterany:$first"
    scontrol release name="$name"
    until_true shows "$id" %r Dependency
    squeue -h -j "$id" -o %E | cut -d: -f1
    scontrol hold jobname="$name"
    squeue -h -j "$id" -o %Q
    scontrol update JobId="$id" Dependency=
    scontrol release "$id"
    until_true has_left "$id"
    fields "$id" 'JobState|Dependency'
    scontrol requeuehold "$id"
    until_true shows "$id" '%T %Q' 'PENDING 0'
    scancel "$first" "$id"
}

case_own_script() {
    local id
    script "#SBATCH $SMALL -o out" 'scontrol write batch_script $SLURM_JOB_ID' 'scontrol write batch_script $SLURM_JOB_ID - >shown' \
        "scontrol show job \$SLURM_JOB_ID | awk -F= '/Command=/ { print \$2 }' # \\n"
    id=$(sbatch --parsable -W job.sh)
    sed "s/\<$id\>/ID/g; s|$PWD|DIR|" out
    cmp job.sh "slurm-$id.sh" && cmp job.sh shown && echo same
}

case_hosts() {
    local list
    for list in one a,b 'n[1-3]' 'n[08-10,15],login' 'r[1-2]n[1-2]' 'a b'; do
        echo "$list: $(scontrol show hostname "$list" | xargs)"
    done
    scontrol show reservation
    sinfo -T
    sinfo -R
    sinfo -h -d -o %N | grep -c .
    sinfo -o '%b|%B|%H|%M|%u|%V|%v' | uniq
    sinfo -o '%o|%O' | head -n 1
    sinfo -O GresUsed:10,StateComplete: | head -n 1
}

case_columns() {
    local ids name=columns$$
    ids=$(sbatch --parsable -H -J "$name" --mem=1G -t 600 --wrap true)
    squeue -j "$ids" -o '%d|%h|%H|%I|%J|%n|%O|%p|%s|%w|%x|%X|%z'
    squeue -j "$ids" -o %all | head -n 1
    squeue -j "$ids" -O 'deadline:|,cpuspertask:|,tres-per-job:|,tres-per-task:|,tres:'
    squeue -h -j "$ids" --noconvert -o %m
    ids+=" $(sbatch --parsable -H -J "$name" --mem=200 -t 45 --wrap true)"
    ids+=" $(sbatch --parsable -H -J "$name" --mem=1500 -t 2-0 --wrap true)"
    squeue -h -n "$name" -S l -o %l | xargs
    squeue -h -n "$name" -S -m -o %m | xargs
    squeue -h -n "$name" -R nosuch | wc -l
    # shellcheck disable=SC2086 # several words
    scancel $ids
}

case_step_options() {
    script '#SBATCH -N 1 -n 2 --mem=50 -o out --ntasks-per-core=1 --threads-per-core=1' \
        'echo $SLURM_NTASKS_PER_CORE $SLURM_THREADS_PER_CORE' \
        'srun -n 1 --mpi=pmi2 --whole --relative=0 echo alone 2>/dev/null' \
        'SRUN_CPUS_PER_TASK=2 srun -n 1 printenv SLURM_CPUS_PER_TASK 2>/dev/null' \
        'srun -n 1 printenv SLURM_LAUNCH_NODE_IPADDR 2>/dev/null | grep -c ^127' \
        'srun -W 1 sh -c "[ \$SLURM_PROCID = 0 ] || exec sleep 60" 2>/dev/null; echo $?'
    sbatch -W job.sh >/dev/null &
    sbatch -W "$SMALL" -o crowded -N 1 -n 3 -O --wrap 'srun echo $SLURM_OVERCOMMIT' >/dev/null
    wait
    cat out crowded
}

# accounted ID OPTION...: what sacct says of the job, with its id and this node's name left out
accounted() {
    local node
    node=$(sacct -nXP -j "$1" -o NodeList | head -n 1)
    sacct -j "$@" | sed -E "s/^$1\>/ID/; s/\|${node/None/-}\|/|NODE|/; s/ by $(id -u)\>/ by UID/"
}
is_accounted() { sacct -nP -j "$1" -o State | cut -d' ' -f1 | xargs | grep -qx "$2"; }

case_sacct_fields() {
    local none='-j 999999' words
    sacct -e | xargs
    for words in '' -b -l '-o ALL -P' '-p -o jobid,state' '-P --delimiter=; -o jobid,state' '-o jobid%5,jobname%-30,user%3' \
        '-P -o time,alloc,job,max,req,n,e,s,user,cpu,res' '-P -b -o user' '-P -o user -o state,' '-o nosuch' \
        '-S 0101 -E 12/31/37' '-S now-2weeks -E now' '-S 2020-01-01T10:00 -s CD,F' '-S nosuch' '-s nosuch' extra; do
        # shellcheck disable=SC2086 # several words
        sacct $none $words 2>/dev/null
        echo "$words: $?"
    done
    # shellcheck disable=SC2086 # several words
    SACCT_FORMAT=jobid,elapsed sacct $none
}

case_sacct_endings() {
    local id command
    for command in true 'exit 3' 'exit 137' 'kill -9 $$'; do
        id=$(sbatch --parsable "$SMALL" -o /dev/null --wrap "$command")
        until_true is_accounted "$id" '[CF][A-Z]* [CF][A-Z]*'
        accounted "$id" -nP -o JobID,State,ExitCode
    done
    id=$(sbatch --parsable "$SMALL" -o /dev/null --wrap 'touch started; exec sleep 60')
    until_true test -e started
    until_true is_accounted "$id" 'RUNNING RUNNING'
    accounted "$id" -nP -o JobID,State,ExitCode,End
    scancel "$id"
    until_true is_accounted "$id" 'CANCELLED CANCELLED'
    accounted "$id" -nP -o JobID,State,ExitCode
}

case_sacct_requests() {
    local id all=JobID,JobName,Partition,QOS,AllocCPUS,ReqCPUS,NNodes,AllocNodes,NTasks,ReqMem,ReqTRES,AllocTRES,Timelimit,TimelimitRaw,Suspended,NodeList,State
    id=$(sbatch --parsable -H -o /dev/null -J 'a long name' -N 1 -n 2 --mem-per-cpu=512 -t 1-2:30 --comment=c --wrap true)
    until_true is_accounted "$id" PENDING
    accounted "$id" -nP -o "$all,Start,End,Elapsed,TotalCPU,MaxRSS"
    scontrol release "$id"
    until_true is_accounted "$id" 'COMPLETED COMPLETED'
    accounted "$id" -nP -o "$all"
    accounted "$id" -n -o JobName,State%-12,ReqMem,ExitCode
    accounted "$id" -nXP -o ReqMem,ReqTRES --units=M
    accounted "$id" -nXP -o ReqMem,ReqTRES --units=T
    accounted "$id" -nXP -o ReqMem,ReqTRES --noconvert
    sacct -nP -j "$id.batch" -o JobName
    echo "ran: $(sacct -nXP -j "$id" -s R -S now-1hour -E now+1hour -o State)"
    echo "failed: $(sacct -nXP -j "$id" -s F -S now-1hour -E now+1hour -o State)"
    echo "mine: $(sacct -nXP --name='a long name' -u "$(id -un)" -g "$(id -gn)" -o Comment)"

    id=$(sbatch --parsable -H "$SMALL" --wrap true)
    scancel "$id"
    until_true is_accounted "$id" CANCELLED
    accounted "$id" -nP -o JobID,State,ExitCode,AllocCPUS,AllocTRES,Elapsed,NodeList
}

case_sacct_arrays() {
    local id
    id=$(sbatch --parsable -H "$SMALL" -o /dev/null -a 1-3%2 --wrap 'exit $((SLURM_ARRAY_TASK_ID == 2))')
    until_true is_accounted "$id" PENDING
    sacct -nP -j "$id" -o JobID,State | sed "s/^$id/ID/"
    scontrol release "$id"
    until_true is_accounted "$id" 'COMPLETED COMPLETED FAILED FAILED COMPLETED COMPLETED'
    { sacct -nP -j "$id" -b && sacct -nXP -j "${id}_2" -b; } | sed "s/^$id/ID/"
}
