#include "sched/match/concurrency.h"

#include "conf/concurrency.h"
#include "conf/text.h"
#include "sched/control.h"
#include "sched/core/edit.h"
#include "sched/core/settings.h"

#define SETTING_CAPACITY "concurrency:"
#define NAME_PREFIX "the use of "

static char *setting_of(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);

    return g_strconcat(SETTING_CAPACITY, lower, NULL);
}

gint64 concurrency_capacity(const Sched *sched, const char *name)
{
    g_autofree char *setting = setting_of(name);

    return settings_number(sched, setting, -1);
}

GPtrArray *concurrency_names(const Sched *sched)
{
    GPtrArray *names = settings_under(sched, SETTING_CAPACITY);

    for (guint i = 0; i < names->len; i++) {
        char *key = names->pdata[i];
        memmove(key, key + strlen(SETTING_CAPACITY), strlen(key) + 1 - strlen(SETTING_CAPACITY));
    }
    return names;
}

int concurrency_write(Sched *sched, uid_t user, const char *name, const char *text, GError **error)
{
    g_autofree char *setting = setting_of(name), *value = text_trimmed(text ?: "undefined");
    guint64 capacity;

    if (!sched_is_administrator(sched, user))
        return refuse(error, EACCES, "only an administrator may change a concurrency limit");
    if (strcmp(value, "undefined") == 0)
        settings_put(sched, setting, NULL);
    else if (g_ascii_string_to_unsigned(value, 10, 0, LIMIT_NONE, &capacity, NULL))
        settings_put_number(sched, setting, (gint64)capacity);
    else
        return refuse_with_cure(error, EINVAL, "write one such as 4, or remove the file",
                                "%s: \"%.100s\" is no whole number", name, value);
    limits_changed(sched, false);
    return 0;
}

/* As in HTCondor, `large.a` has a count of its own, and falls back on the default of its set. */
static gint64 capacity_for(const Sched *sched, const char *name)
{
    g_autofree char *of_set = g_strdup_printf("%.*s.default", (int)strcspn(name, "."), name);
    const char *const names[] = {name, strchr(name, '.') ? of_set : name, "default"};

    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        if (concurrency_capacity(sched, names[i]) >= 0)
            return concurrency_capacity(sched, names[i]);
    return LIMIT_NONE;
}

static char *raise_capacity(const Job *job, const Take *take)
{
    const Sched *sched = job_sched(job);
    g_autofree char *more = g_strdup_printf("%.0f", take->capacity + take->amount + 0.499);
    g_autofree char *path =
        g_build_filename(sched->mount_path, "concurrency", take->name + strlen(NAME_PREFIX), NULL);

    return sched_is_administrator(sched, job->owner->uid) ? shell_echo(more, path) : NULL;
}

void concurrency_take(const Job *job, Takes **takes)
{
    ConcurrencyLimit limits[CONCURRENCY_LIMITS_MAX];
    const Expr *expr = ad_get(job->ad, ATTR_ConcurrencyLimits);
    g_auto(Value) value = expr ? job_eval(job, expr, NULL) : (Value){0};
    int count = value.type == VALUE_STRING ? concurrency_parse(value.string, limits, NULL) : 0;

    for (int i = 0; i < count; i++)
        limit_take(takes,
                   (Take){ATTR_ConcurrencyLimits, g_strconcat(NAME_PREFIX, limits[i].name, NULL),
                          limits[i].amount, (double)capacity_for(job_sched(job), limits[i].name),
                          .cure = raise_capacity});
}
