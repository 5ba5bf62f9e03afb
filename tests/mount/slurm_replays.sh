# shellcheck shell=bash disable=SC2016 # the jobs expand what is in single quotes
# What Nextflow and Snakemake 8's Slurm plugin say to Slurm, as their source has it, and what they
# look for in the answers. tests/managers has the managers that are really run.
. tests/lib.sh
PATH=$BUILD/slurm:$PATH
RUN=5f0c1a2b-7d3e-4c4f-9a10-b2c3d4e5f607

# nextflow_task FOLDER NAME COMMAND [DIRECTIVE...]: prints the id
nextflow_task() {
    mkdir "$1"
    {
        echo '#!/bin/bash'
        printf '#SBATCH %s\n' "-J $2" "-o $WORK/$1/.command.log" --no-requeue '--signal B:USR2@30' "${@:4}"
        echo "NXF_CHDIR=$WORK/$1"
        echo 'trap "echo \$? >.exitcode" EXIT; trap "kill \$task" TERM INT USR2'
        echo "($3) & task=\$!; wait \$task"
    } >"$1/.command.run"
    (cd "$1" && sbatch .command.run 2>&1) | sed -n 's/^Submitted batch job \([0-9]*\)$/\1/p'
}

nextflow_sees() { [ "$(squeue --noheader -o '%i %t' -t all "${@:2}" | sort | xargs)" = "$1" ]; }

test_nextflow() {
    mount_tree
    local mine=(-p long -u "$(id -un)")
    assert_eq "$(nextflow_task a 'nf-RNA_ALIGN_(liver_1)' 'hog 60; echo aligned' '-c 2' '-t 01:30:00' '--mem 20M' '-p long' '-A lab')" 1
    assert_eq "$(nextflow_task b nf-BROKEN 'exit 3' '--mem-per-cpu 20M' '-p long')" 2
    assert_eq "$(nextflow_task c 'nf-STUCK_(1)' 'gate stuck' '-p long')" 3
    assert_eq "$(nextflow_task d 'nf-RNA_ALIGN_(liver_2)' 'touch $SLURM_ARRAY_TASK_ID' '--array 0-1' '-p short')" 4
    eventually test -e c/stuck.reached
    eventually nextflow_sees '1 CD 2 F 3 R' "${mine[@]}"
    scancel 2 3
    eventually nextflow_sees '1 CD 2 F 3 CA 4_0 CD 4_1 CD' --only-job-state
    assert_eq "$(cat a/.command.log {a,b,c}/.exitcode | xargs)" 'aligned 0 3 143'
    assert_eq "$(echo d/?)" 'd/0 d/1'
    assert_eq "$(cd "$Q/jobs" && cat {1.0,2.0,3.0,4.1}/Kind | xargs)" 'RNA_ALIGN BROKEN STUCK RNA_ALIGN'
}

# plugin_job COMMENT COMMAND OPTION...: prints the id
plugin_job() {
    sbatch --parsable --job-name $RUN --output "$WORK/logs/%j.log" --export=ALL --comment "$1" -A lab \
        -p main -t 10 "${@:3}" -D "$WORK" --wrap="srun -n1 --cpu-bind=q --cpus-per-task=1 $2" 2>&1
}

plugin_sees() {
    [ "$(sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State --starttime \
        "$(date -d '-2 days' +%FT%H:00)" --endtime now --name $RUN | xargs)" = "$1" ]
}

test_snakemake_8() {
    configure <<<'machine = { cpus = 4; memory = "2G"; gpus = ["0"]; };'
    mount_tree
    mkdir logs
    assert_eq "$(sinfo -o %P)" $'PARTITION\nmain*'
    assert_eq "$(scontrol show config | grep -cE '^(MinJobAge +=.[0-9]+ sec|MaxArraySize +=.[0-9]+)$')" 2
    assert_eq "$(SBATCH_ACCOUNT=lab sacctmgr -n -s list user "$(id -un)" format=account%256 | xargs)" lab
    assert_eq "$(plugin_job rule_map_reads_wildcards_liver 'hog 60 0.2' --mem 20 --ntasks=1 --cpus-per-task=1)" 1
    assert_eq "$(plugin_job rule_broken false --mem-per-cpu 20 --ntasks=1 --requeue --qos=normal)" 2
    assert_eq "$(plugin_job rule_stuck 'gate stuck' --mem 20 --nodes=1 --exclude=other)" 3
    assert_eq "$(plugin_job rule_train 'printenv CUDA_VISIBLE_DEVICES' --gpus=a100:1 --ntasks-per-gpu=1 --cpus-per-gpu=1)" 4
    eventually test -e stuck.reached
    eventually plugin_sees '1|COMPLETED 2|FAILED 3|RUNNING 4|COMPLETED'
    assert_reads logs/4.log 0
    assert_eq "$(sacct -j 2 -n -X -o nodelist%-256 | xargs)" "$(sinfo -h -o %N)"
    sacct -j 2.0 --format=Reason --noheader
    scancel 3 --clusters=all
    eventually plugin_sees '1|COMPLETED 2|FAILED 3|CANCELLED 4|COMPLETED'
    assert_eq "$(squeue '--format=%i|%T' --states=all --noheader --name $RUN | sort | xargs)" \
        '1|COMPLETED 2|FAILED 3|CANCELLED 4|COMPLETED'
    sacct --name=$RUN --parsable2 --noheader \
        --format=JobID,JobName,Comment,Elapsed,TotalCPU,NNodes,NCPUS,MaxRSS,ReqMem >efficiency
    assert_has efficiency "^1\|$RUN\|rule_map_reads_wildcards_liver\|[0-9:]+\|[0-9:.]+\|1\|1\|\|20M$"
    assert_has efficiency '^1\.batch\|.*\|[0-9]{5}K\|$'
    assert_eq "$(cd "$Q/jobs" && cat {1..4}.0/Kind | xargs)" 'map_reads broken stuck train'

    assert_eq "$(plugin_job rule_sweep_wildcards_a true --array=1-2)" 5
    eventually plugin_sees '1|COMPLETED 2|FAILED 3|CANCELLED 4|COMPLETED 5_1|COMPLETED 5_2|COMPLETED'
}

test_tasks_for_each_gpu() {
    configure <<<'machine = { cpus = 4; memory = "2G"; gpus = ["0", "1"]; };'
    mount_tree
    sbatch -W -o out --gpus=2 --ntasks-per-gpu=2 --wrap 'srun printenv SLURM_PROCID | sort'
    assert_reads out $'0\n1\n2\n3'
    sbatch -H -n 3 --ntasks-per-gpu=2 --wrap true
    assert_reads "$Q/jobs/2.0/RequestGPUs" 2
}
