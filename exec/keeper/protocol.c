/* The names, records and reports that a daemon and its keepers share. */
#include "exec/keeper/protocol.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "exec/keeper/system.h"
#include "exec/shortage.h"

RunPath run_path(const char *folder, RunId run)
{
    RunPath path;

    snprintf(path.text, sizeof path.text, "%s%s%u.%u.%u", folder ? folder : "", folder ? "/" : "",
             job_id_cluster(run.job), job_id_proc(run.job), run.attempt);
    return path;
}

RunPath job_path(const char *folder, JobId job, const char *suffix)
{
    RunPath path;

    snprintf(path.text, sizeof path.text, "%s/%u.%u.%s", folder, job_id_cluster(job),
             job_id_proc(job), suffix);
    return path;
}

RunPath job_folder_path(JobId job, const char *suffix)
{
    return job_path(SCRATCH_FOLDER, job, suffix);
}

RunPath run_file_path(RunFiles files, const char *suffix)
{
    RunPath path;

    snprintf(path.text, sizeof path.text, RUNS_FOLDER "/%s.%s", files.name, suffix);
    return path;
}

BootId boot_id(void)
{
    static BootId boot;

    if (!boot.text[0])
        sysfile_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot.text, sizeof boot.text);
    return boot;
}

bool record_read(int directory, const char *path, Record *record)
{
    int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    *record = (Record){0};
    bool whole = read(fd, record, sizeof *record) >= (ssize_t)offsetof(Record, ended_us);
    close(fd);
    errno = EINVAL;
    return whole && record->magic == RECORD_MAGIC;
}

Report report_new(void)
{
    return (Report){.outcome = {.exit_code = -1, .usage = {-1, -1, -1, -1, -1, -1, -1, -1}}};
}

void report_explain(Report *report, EndCause cause, int error_number, const char *format, ...)
{
    char subject[sizeof report->message - 100];
    va_list values;

    va_start(values, format);
    vsnprintf(subject, sizeof subject, format, values);
    va_end(values);
    snprintf(report->message, sizeof report->message, "%s%s%s", subject, error_number ? ": " : "",
             error_number ? strerror(error_number) : "");
    report->outcome.cause = cause;
    report->outcome.error_number = error_number;
    report->outcome.hold_code = cause == END_SETUP_FAILED ? HOLD_CANNOT_RUN : 0;
}

void report_note_shortage(Report *report)
{
    if (report->outcome.cause == END_SETUP_FAILED && is_shortage(report->outcome.error_number))
        report->outcome.cause = END_SHORTAGE;
}

void report_end(Report *report)
{
    report->kind = REPORT_ENDED;
    report->outcome.ended_us = clock_us(CLOCK_REALTIME);
}
