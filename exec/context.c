/* Contexts, and their stored form. */
#include "exec/context.h"

#include "conf/backport.h"
#include "conf/refusal.h"

/* A version, then a little-endian GVariant: uid, gid, umask, groups, rlimits by name (their
 * numbers differ between architectures), environment. */
#define FORMAT_VERSION 1
#define FORMAT "(uuuuaua(stt)aay)"

static const char *const rlimit_names[RLIM_NLIMITS] = {
    [RLIMIT_CPU] = "cpu",           [RLIMIT_FSIZE] = "fsize",
    [RLIMIT_DATA] = "data",         [RLIMIT_STACK] = "stack",
    [RLIMIT_CORE] = "core",         [RLIMIT_RSS] = "rss",
    [RLIMIT_NPROC] = "nproc",       [RLIMIT_NOFILE] = "nofile",
    [RLIMIT_MEMLOCK] = "memlock",   [RLIMIT_AS] = "as",
    [RLIMIT_LOCKS] = "locks",       [RLIMIT_SIGPENDING] = "sigpending",
    [RLIMIT_MSGQUEUE] = "msgqueue", [RLIMIT_NICE] = "nice",
    [RLIMIT_RTPRIO] = "rtprio",     [RLIMIT_RTTIME] = "rttime",
};

/* For `encoded`, the one member that changes while threads share a context. */
static GMutex encoding;

Context *context_with_environment(const Context *context, const char *const *environment)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&encoding);
    Context *copy = g_atomic_rc_box_dup(sizeof *context, (Context *)context);

    copy->groups = memory_dup(context->groups, context->group_count * sizeof(gid_t));
    copy->environment = environment ? g_strdupv((char **)environment) : g_new0(char *, 1);
    copy->encoded = NULL;
    return copy;
}

bool context_equal(const Context *one, const Context *other)
{
    return one->uid == other->uid && one->gid == other->gid && one->umask == other->umask &&
           one->group_count == other->group_count &&
           (one->group_count == 0 ||
            memcmp(one->groups, other->groups, one->group_count * sizeof(gid_t)) == 0) &&
           memcmp(one->rlimits, other->rlimits, sizeof one->rlimits) == 0 &&
           g_strv_equal((const char *const *)one->environment,
                        (const char *const *)other->environment);
}

Context *context_ref(Context *context)
{
    return g_atomic_rc_box_acquire(context);
}

static void context_clear(void *data)
{
    Context *context = data;

    g_free(context->groups);
    g_strfreev(context->environment);
    g_bytes_unref(context->encoded);
}

void context_unref(Context *context)
{
    if (context)
        g_atomic_rc_box_release_full(context, context_clear);
}

static GVariant *swapped_if_big_endian(GVariant *value)
{
    return G_BYTE_ORDER == G_BIG_ENDIAN ? g_variant_byteswap(value) : g_variant_ref(value);
}

static GBytes *encode(const Context *context)
{
    GVariantBuilder rlimits;

    g_variant_builder_init(&rlimits, G_VARIANT_TYPE("a(stt)"));
    for (int i = 0; i < RLIM_NLIMITS; i++)
        g_variant_builder_add(&rlimits, "(stt)", rlimit_names[i],
                              (guint64)context->rlimits[i].rlim_cur,
                              (guint64)context->rlimits[i].rlim_max);
    GVariant *groups = g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, context->groups,
                                                 context->group_count, sizeof(gid_t));
    g_autoptr(GVariant) value = g_variant_ref_sink(
        g_variant_new("(uuuu@aua(stt)^aay)", FORMAT_VERSION, context->uid, context->gid,
                      context->umask, groups, &rlimits, context->environment));
    g_autoptr(GVariant) stored = swapped_if_big_endian(value);
    return g_bytes_new(g_variant_get_data(stored), g_variant_get_size(stored));
}

GBytes *context_encode(Context *context)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&encoding);

    if (!context->encoded)
        context->encoded = encode(context);
    return g_bytes_ref(context->encoded);
}

static void decode_rlimits(GVariantIter *rlimits, Context *context)
{
    const char *name;
    guint64 soft;
    guint64 hard;

    for (unsigned i = 0; i < RLIM_NLIMITS; i++)
        getrlimit(i, &context->rlimits[i]);
    while (g_variant_iter_next(rlimits, "(&stt)", &name, &soft, &hard)) {
        for (int i = 0; i < RLIM_NLIMITS; i++) {
            if (strcmp(name, rlimit_names[i]) == 0)
                context->rlimits[i] = (struct rlimit){soft, hard};
        }
    }
}

int context_decode(GBytes *bytes, Context **context, GError **error)
{
    g_autoptr(GVariant) stored =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(FORMAT), bytes, FALSE));
    g_autoptr(GVariant) value = swapped_if_big_endian(stored);
    g_autoptr(GVariant) groups = NULL;
    g_autoptr(GVariantIter) rlimits = NULL;
    g_autofree const char **environment = NULL;
    Context fields = {0};
    guint32 version;
    gsize group_count;

    g_variant_get(value, "(uuuu@aua(stt)^a&ay)", &version, &fields.uid, &fields.gid, &fields.umask,
                  &groups, &rlimits, &environment);
    if (version != FORMAT_VERSION || !g_variant_is_normal_form(stored) ||
        g_variant_iter_n_children(rlimits) == 0)
        return refuse(error, EINVAL, "a stored environment is damaged, or from a newer jobfs");
    fields.groups = (gid_t *)g_variant_get_fixed_array(groups, &group_count, sizeof(gid_t));
    fields.group_count = (guint)group_count;
    decode_rlimits(rlimits, &fields);
    *context = context_with_environment(&fields, environment);
    return 0;
}

static void print_rlimit(rlim_t value, GString *out)
{
    if (value == RLIM_INFINITY)
        g_string_append(out, " unlimited");
    else
        g_string_append_printf(out, " %" G_GUINT64_FORMAT, (guint64)value);
}

void context_print_limits(const Context *context, GString *out)
{
    g_string_append_printf(out, "umask %04o\n", context->umask);
    for (int i = 0; i < RLIM_NLIMITS; i++) {
        g_string_append(out, rlimit_names[i]);
        print_rlimit(context->rlimits[i].rlim_cur, out);
        print_rlimit(context->rlimits[i].rlim_max, out);
        g_string_append_c(out, '\n');
    }
}
