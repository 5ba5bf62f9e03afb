/* Lines written to a job's `ad` file. */
#include "conf/size.h"
#include "conf/text.h"
#include "sched/core/value.h"
#include "sched/edit/write.h"

/* In an ad any name is a custom attribute, so a slip of the finger would pass unnoticed. */
static int check_for_typo(const Job *job, const char *name, GError **error)
{
    guint distance;
    const char *nearest = attribute_nearest(name, &distance);

    if (nearest && distance <= 1 && strlen(name) >= 8 && !ad_get(job->ad, name))
        return value_refuse_name("a job", name, nearest, EINVAL, error);
    return 0;
}

static int parse_ad_value(const Attribute *row, const char *name, const char *text, Expr **expr,
                          GError **error)
{
    bool is_size = row && (row->kind == KIND_MEMORY || row->kind == KIND_FIXED_MEMORY ||
                           row->kind == KIND_DISK);
    int result = is_size ? size_parse_expr(text, row->kind == KIND_DISK ? KIB : MIB, expr, error)
                         : expr_parse(text, expr, error);

    if (result < 0)
        g_prefix_error(error, "%s: ", name);
    return result;
}

/* What `ad` shows of these is worked out as it is read, and moves on while the job runs. */
static bool was_shown(const Job *job, const Attribute *row, const Expr *expr)
{
    if (!row || row->kind != KIND_MEASURED)
        return false;

    g_autoptr(Ad) shown = job_public_ad(job);
    const Expr *now = ad_get(shown, row->name);
    return expr_equal(expr, now) ||
           (job->claim && now && !expr_equal(now, ad_get(job->ad, row->name)));
}

int job_ad_write_line(Sched *sched, uid_t user, Job *job, const char *line, GError **error)
{
    g_autofree char *trimmed = text_trimmed(line);
    char *equals = strchr(trimmed, '=');
    int result = write_begin(sched, user, job, error);

    if (result < 0 || !*trimmed || *trimmed == '#')
        return result;
    if (!equals)
        return refuse_with_cure(error, EINVAL, "write lines such as RequestMemory = 2048",
                                "\"%.100s\" is not Name = expression", trimmed);
    *equals = '\0';

    bool is_custom = *trimmed == '+';
    const char *name = g_strstrip(trimmed + is_custom);
    const Attribute *row = is_custom || ad_get(job->ad, name) ? attribute_named(sched, name)
                                                              : attribute_spelt(sched, name);
    g_autoptr(Expr) expr = NULL;

    name = row ? row->name : name;
    result = parse_ad_value(row, name, g_strstrip(equals + 1), &expr, error);
    if (result == 0 && !row && !is_custom)
        result = check_for_typo(job, name, error);
    if (result < 0)
        return result;
    if (was_shown(job, row, expr) ||
        (value_is_custom_name(name) && expr_equal(expr, ad_get(job->ad, name)))) {
        write_unchanged(job, name);
        return 0;
    }
    return write_expr(user, job, name, expr, error);
}
