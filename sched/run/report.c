#include "sched/run/report.h"

#include "conf/backport.h"
#include "exec/account.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/index.h"
#include "sched/core/job_kind.h"
#include "sched/core/runtime.h"
#include "sched/core/transaction.h"
#include "sched/match/claim.h"

#define UNSAVED_JOBS_MAX 256

struct Report {
    Totals *totals;
    GHashTable *unsaved; /* the ids of the jobs whose runs the store's totals lack */
    guint64 saved_event;
    guint64 saving_event;
    bool has_record;
    bool is_due;
};

void report_init(Sched *sched)
{
    sched->report = g_new0(Report, 1);
    sched->report->totals = totals_new();
    sched->report->unsaved = g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL);
}

void report_clear(Sched *sched)
{
    totals_free(sched->report->totals);
    g_hash_table_unref(sched->report->unsaved);
    g_free(sched->report);
}

static bool has_exited(JobState state)
{
    return state == JOB_COMPLETED || state == JOB_FAILED;
}

static bool ad_tells_its_run(const Job *job)
{
    return has_exited(job->state) && !job->dropped && job_int(job, ATTR_NumJobStarts) == 1;
}

/* A peak below 0 is not known. */
static Figures figures_of(const Job *job, double seconds, double cpu_seconds, gint64 peak_mib)
{
    seconds = MAX(seconds, 0.001);

    double slot_seconds = MAX(seconds - (double)runtime_parked_us(job) / G_USEC_PER_SEC, 0);
    return (Figures){{
        [FIGURE_SECONDS] = seconds,
        [FIGURE_CPU_SECONDS] = cpu_seconds,
        [FIGURE_ASKED_CPU_SECONDS] =
            slot_seconds * (double)(job_int(job, ATTR_CpusProvisioned)
                                        ?: job_number(job, ATTR_RequestCpus, NULL, 1)),
        [FIGURE_GPU_SECONDS] =
            seconds * (double)(job_int(job, ATTR_GPUsProvisioned)
                                   ?: MAX(job_number(job, ATTR_RequestGPUs, NULL, 0), 0)),
        [FIGURE_ASKED_MIB_SECONDS] = seconds * (double)job_limit_mib(job),
        [FIGURE_PEAK_MIB_SECONDS] = seconds * (double)MAX(peak_mib, 0),
        [FIGURE_MEASURED_SECONDS] = peak_mib < 0 ? 0 : seconds,
        [FIGURE_PEAK_MIB] = (double)MAX(peak_mib, 0),
    }};
}

static Figures figures_of_usage(const Job *job, double seconds)
{
    const Usage *usage = &job->run->usage;

    return figures_of(job, seconds,
                      (double)(MAX(usage->user_cpu_us, 0) + MAX(usage->system_cpu_us, 0)) /
                          G_USEC_PER_SEC,
                      usage->peak_memory_kib < 0 ? -1 : kib_to_mib(usage->peak_memory_kib));
}

static void add(Totals *totals, const Job *job, const Figures *figures, gint64 ended_s)
{
    g_autofree char *kind = job_kind_name(job->ad);

    totals_add_run(totals, &(Total){0, job->owner->uid, kind, *figures}, ended_s,
                   sched_date_s(job_sched(job)));
}

static bool has_failed(const Job *job)
{
    gint64 success = job_int(job, ATTR_JobSuccessExitCode);

    return job_int(job, ATTR_ExitSignal) > 0 || ad_int(job->ad, ATTR_ExitCode, success) != success;
}

void report_add_run(const Job *job, bool is_lost)
{
    Sched *sched = job_sched(job);
    double seconds = ad_real(job->ad, ATTR_LastRemoteWallClockTime, 0);
    Figures figures;
    gint64 ended_s;

    if (ad_tells_its_run(job)) {
        figures = figures_of(job, seconds,
                             ad_real(job->ad, ATTR_RemoteUserCpu, 0) +
                                 ad_real(job->ad, ATTR_RemoteSysCpu, 0),
                             ad_int(job->ad, ATTR_MemoryUsage, -1));
        ended_s = job_int(job, ATTR_CompletionDate);
        g_hash_table_add(sched->report->unsaved, memory_dup(&job->id, sizeof job->id));
    } else {
        figures = figures_of_usage(job, seconds);
        ended_s = job->run->ended_us / G_USEC_PER_SEC;
    }
    sched->report->is_due |= is_lost || !ad_tells_its_run(job);
    figures.of[FIGURE_RUNS] = 1;
    figures.of[FIGURE_FAILED_RUNS] = !is_lost && has_failed(job);
    if (is_lost) {
        figures.of[FIGURE_LOST_RUNS] = 1;
        figures.of[FIGURE_LOST_SECONDS] = figures.of[FIGURE_SECONDS];
        figures.of[FIGURE_LOST_CPU_SECONDS] = figures.of[FIGURE_CPU_SECONDS];
    }
    add(sched->report->totals, job, &figures, ended_s > 0 ? ended_s : sched_date_s(sched));
}

/* Whether the next daemon would miss or misread the job's run, or count one that there was not. */
static bool would_mislead(const Report *report, const Job *job)
{
    bool is_unsaved = g_hash_table_contains(report->unsaved, &job->id);

    if (has_exited(job->before->state))
        return is_unsaved;
    return is_unsaved ? !ad_tells_its_run(job) : ad_tells_its_run(job);
}

void report_save(Sched *sched)
{
    Report *report = sched->report;
    const GPtrArray *jobs = sched->transaction->jobs;

    for (guint i = 0; i < jobs->len && !report->is_due; i++)
        report->is_due = would_mislead(report, jobs->pdata[i]);
    report->saving_event = queue_last_event(sched) + events_pending(sched);
    report->is_due |= g_hash_table_size(report->unsaved) >= UNSAVED_JOBS_MAX ||
                      report->saving_event - report->saved_event >= (guint64)sched->config->events;
    if (!report->is_due)
        return;

    g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT, report->saving_event);
    totals_save(report->totals, sched->store, sched_date_s(sched));
    store_put_record(sched->store, RECORD_REPORT, number);
}

void report_saved(Sched *sched)
{
    Report *report = sched->report;

    if (!report->is_due)
        return;
    report->is_due = false;
    report->saved_event = report->saving_event;
    g_hash_table_remove_all(report->unsaved);
    totals_saved(report->totals);
}

bool report_restore(Sched *sched, const char *key, const char *value)
{
    if (!g_str_has_prefix(key, RECORD_TOTAL))
        return sched->report->has_record = g_ascii_string_to_unsigned(
                   value, 10, 0, G_MAXINT64, &sched->report->saved_event, NULL);

    const Total *total = totals_restore(sched->report->totals, key, value);
    if (total)
        account_load(total->user);
    return total != NULL;
}

static void count_again(const Event *event, void *sched)
{
    const Job *job = queue_find(sched, event->job);

    if (job && ad_tells_its_run(job) && !job_is_dag(job) &&
        strcmp(event->name, job_state_name(job->state)) == 0 &&
        !g_hash_table_contains(job_sched(job)->report->unsaved, &job->id))
        report_add_run(job, false);
}

void report_catch_up(Sched *sched)
{
    Report *report = sched->report;

    /* The totals of a store from an earlier release begin now. */
    if (report->has_record)
        store_each_event(sched->store, report->saved_event, G_MAXUINT, count_again, sched);
    else
        report->is_due = true;
}

Period report_period(const Sched *sched, Period asked)
{
    gint64 now_s = sched_date_s(sched);

    return (Period){totals_span(asked.from_s, now_s).from_s,
                    asked.to_s > now_s ? asked.to_s : totals_span(asked.to_s - 1, now_s).to_s};
}

static void sum_runs_under_way(Sched *sched, Period period, Totals *sums)
{
    g_autoptr(Totals) totals = totals_new();
    g_autoptr(GPtrArray) jobs = claim_holders(sched);

    for (guint i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        if (!run_is_current(job) || job->run->has_ended || !job_expr(job, NOTE_STARTED_US))
            continue;

        Figures figures = figures_of_usage(
            job, (double)(sched_now_us(sched) - job_int(job, NOTE_STARTED_US)) / G_USEC_PER_SEC);
        add(totals, job, &figures, sched_date_s(sched));
    }
    totals_sum(totals, period, sums);
}

static int compare_rows(gconstpointer first, gconstpointer second)
{
    const ReportRow *a = first, *b = second;
    double more = b->figures.of[FIGURE_SECONDS] - a->figures.of[FIGURE_SECONDS];

    return strcmp(a->user, b->user)
               ?: !b->kind - !a->kind ?: (more > 0) - (more < 0) ?: g_strcmp0(a->kind, b->kind);
}

static void clear_row(void *row)
{
    g_free(((ReportRow *)row)->user);
    g_free(((ReportRow *)row)->kind);
}

GArray *report_rows(Sched *sched, Period period)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(ReportRow));
    g_autoptr(GHashTable) sum_places = g_hash_table_new(NULL, NULL); /* by uid, from 1 */
    g_autoptr(Totals) sums = totals_new();

    g_array_set_clear_func(rows, clear_row);
    totals_sum(sched->report->totals, period, sums);
    sum_runs_under_way(sched, period, sums);

    g_autoptr(GPtrArray) list = totals_list(sums);
    for (guint i = 0; i < list->len; i++) {
        const Total *total = list->pdata[i];
        const char *user = owner_get(sched, total->user)->name;
        gpointer uid = GUINT_TO_POINTER(total->user);

        if (!g_hash_table_contains(sum_places, uid)) {
            g_array_append_vals(rows, &(ReportRow){.user = g_strdup(user)}, 1);
            g_hash_table_insert(sum_places, uid, GUINT_TO_POINTER(rows->len));
        }

        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(sum_places, uid)) - 1;
        figures_add(&g_array_index(rows, ReportRow, place).figures, &total->figures);
        g_array_append_vals(rows,
                            &(ReportRow){g_strdup(user), g_strdup(total->kind), total->figures}, 1);
    }
    g_array_sort(rows, compare_rows);
    return rows;
}
