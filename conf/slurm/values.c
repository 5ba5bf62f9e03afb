#include "conf/slurm/values.h"

#include "conf/datetime.h"
#include "conf/size.h"

#define TASK_NUMBERS_FROM G_GUINT64_CONSTANT(10000000000)
#define NUMBERS_PER_ARRAY 10000000
#define PADDING_MAX 10

guint64 slurm_job_number(JobId id, bool is_task)
{
    guint64 cluster = job_id_cluster(id);

    return is_task ? TASK_NUMBERS_FROM + cluster * NUMBERS_PER_ARRAY + job_id_proc(id) : cluster;
}

bool slurm_id_parse(const char *text, JobId *id, bool *is_task)
{
    g_auto(GStrv) parts = g_strsplit(text, "_", 2);
    guint64 cluster;
    guint64 proc = 0;

    if (!*text || !g_ascii_string_to_unsigned(parts[0], 10, 1, G_MAXINT64, &cluster, NULL) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, JOB_ID_PART_MAX, &proc, NULL)))
        return false;
    *is_task = parts[1] || cluster >= TASK_NUMBERS_FROM;
    if (!parts[1] && *is_task) {
        proc = cluster % NUMBERS_PER_ARRAY;
        cluster = (cluster - TASK_NUMBERS_FROM) / NUMBERS_PER_ARRAY;
    }
    *id = job_id_make((guint32)cluster, (guint32)proc);
    return cluster > 0 && cluster <= JOB_ID_PART_MAX;
}

bool slurm_time_parse(const char *text, gint64 *seconds)
{
    static const gint64 units[] = {86400, 3600, 60, 1};
    g_auto(GStrv) parts = g_strsplit_set(text, "-:", -1);
    guint count = g_strv_length(parts);
    const gint64 *unit = strchr(text, '-') ? units : count == 3 ? units + 1 : units + 2;

    *seconds = 0;
    if (g_regex_match_simple("^(-1|infinite|unlimited)$", text, G_REGEX_RAW | G_REGEX_CASELESS, 0))
        return true;
    if (!g_regex_match_simple("^((\\d{1,9}-)?\\d{1,9}(:\\d{1,9}){0,2}|\\d{1,9}-)\\z", text,
                              G_REGEX_RAW, 0))
        return false;
    for (guint i = 0; i < count && unit + i < units + G_N_ELEMENTS(units); i++)
        *seconds += g_ascii_strtoll(parts[i], NULL, 10) * unit[i];
    *seconds = (*seconds + 59) / 60 * 60;
    return true;
}

static int number_at(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);

    return (int)g_ascii_strtoll(digits ?: "", NULL, 10);
}

/* `match` has a year, or else none; a month and a day; a short year or none; and a time of day. */
static bool parse_day(const GMatchInfo *match, GDateTime *today, bool looks_back, gint64 *when)
{
    int month = number_at(match, 2);
    int day = number_at(match, 3);
    int given = number_at(match, 1) ?: number_at(match, 4) ? 2000 + number_at(match, 4) : 0;
    int year =
        given ?: g_date_time_get_year(today) - (looks_back && month > g_date_time_get_month(today));
    g_autofree char *clock = g_match_info_fetch(match, 5);

    for (;; year++) {
        g_autofree char *iso = g_strdup_printf("%d-%d-%d %s", year, month, day, clock ?: "");

        if (datetime_parse(iso, g_date_time_to_unix(today), when, NULL) < 0)
            return false;
        if (given || looks_back || *when > g_date_time_to_unix(today))
            return true;
    }
}

bool slurm_date_parse(const char *text, gint64 now, bool looks_back, gint64 *when)
{
    g_autoptr(GRegex) dated =
        g_regex_new("^(?:(\\d{4})-)?(\\d\\d|\\d(?=[./]))(?(1)-|[./]?)(\\d\\d?)"
                    "(?(1)|(?:[./]?(\\d\\d))?)(?:[-t ](.+))?$",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GDateTime) today = g_date_time_new_from_unix_local(now);
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autoptr(GMatchInfo) match = NULL;
    gint64 midnight = now;

    if (g_regex_match(dated, lower, 0, &match) && parse_day(match, today, looks_back, when))
        return true;
    if (g_str_has_prefix(lower, "now-")) {
        lower[strlen("now")] = '+';
        if (datetime_parse(lower, now, when, NULL) < 0)
            return false;
        *when = now - (*when - now);
        return true;
    }
    if (looks_back && !g_str_has_prefix(lower, "now"))
        datetime_parse("today", now, &midnight, NULL);
    return datetime_parse(lower, midnight, when, NULL) == 0;
}

bool slurm_size_parse(const char *text, gint64 *mib)
{
    return g_regex_match_simple("^\\d+([KMGT]B?)?\\z", text, G_REGEX_RAW | G_REGEX_CASELESS, 0) &&
           size_parse(text, MIB, mib, NULL) == 0 && *mib <= G_MAXINT32;
}

char *slurm_node_name(void)
{
    return g_strndup(g_get_host_name(), strcspn(g_get_host_name(), "."));
}

static void append_number(GString *out, int width, guint64 number)
{
    g_string_append_printf(out, "%0*" G_GUINT64_FORMAT, width, number);
}

static bool append_field(GString *out, char letter, int width, const FilePattern *with)
{
    g_autofree char *node = letter == 'N' ? slurm_node_name() : NULL;

    if (letter == 'j' || letter == 'J')
        append_number(out, width, with->number);
    else if (letter == 'A')
        append_number(out, width, with->array);
    else if (letter == 'a')
        append_number(out, width, with->index < 0 ? G_MAXUINT32 - 1 : (guint64)with->index);
    else if (letter == 'n' || letter == 't')
        append_number(out, width, letter == 't' ? with->rank : 0);
    else if (letter == 's')
        g_string_append(out, with->step ?: "batch");
    else if (letter == 'x' || letter == 'u' || node)
        g_string_append(out, node ?: letter == 'x' ? with->name : with->user);
    else if (letter == '%')
        g_string_append_c(out, '%');
    else
        return false;
    if (letter == 'J' && with->step)
        g_string_append_printf(out, ".%s", with->step);
    return true;
}

char *slurm_file_name(const char *pattern, const FilePattern *with)
{
    GString *out = g_string_new(NULL);
    bool is_literal = strchr(pattern, '\\');

    /* The bound is past what a path may be, so a name that is cut here is refused later. */
    for (const char *at = pattern; *at && out->len <= PATH_MAX; at++) {
        gsize digits = *at == '%' ? strspn(at + 1, G_CSET_DIGITS) : 0;
        int width = digits ? (int)MIN(g_ascii_strtoull(at + 1, NULL, 10), PADDING_MAX) : 0;

        if (!is_literal && *at == '%' && append_field(out, at[digits + 1], width, with))
            at += digits + 1;
        else if (*at != '\\' || at[1] == '\\')
            g_string_append_c(out, *at == '\\' ? *at++ : *at);
    }
    return g_string_free(out, FALSE);
}
