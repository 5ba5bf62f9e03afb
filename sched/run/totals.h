/* Figures by time, user and kind of job, in bounded room. Older ones are kept for longer spans of
 * time, and a user's least kinds are added up as one, so no sum over a user ever changes. */
#pragma once

#include "sched/report.h"
#include "sched/store/store.h"

#define RECORD_TOTAL "total:"

typedef struct Totals Totals;

typedef struct {
    gint64 from_s;
    uid_t user;
    const char *kind;
    Figures figures;
} Total;

Totals *totals_new(void);
void totals_free(Totals *totals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Totals, totals_free)

void figures_add(Figures *sum, const Figures *part);
/* The span of time in which totals keep that moment. */
Period totals_span(gint64 time_s, gint64 now_s);
/* `run->from_s` is unused: it took FIGURE_SECONDS up to `ended_s`. */
void totals_add_run(Totals *totals, const Total *run, gint64 ended_s, gint64 now_s);
/* Adds those in the period to `sums`, with no time. */
void totals_sum(const Totals *totals, Period period, Totals *sums);
/* Total, which the array does not own. */
GPtrArray *totals_list(const Totals *totals);

/* Inside a transaction of the store. Call totals_saved() if that succeeds. */
void totals_save(Totals *totals, Store *store, gint64 now_s);
void totals_saved(Totals *totals);
/* NULL if the record makes no sense. */
const Total *totals_restore(Totals *totals, const char *key, const char *value);
