#include "conf/refusal.h"

typedef struct {
    char *cure;
} RefusalPrivate;

static void refusal_private_init(RefusalPrivate *extra)
{
    extra->cure = NULL;
}

static void refusal_private_copy(const RefusalPrivate *from, RefusalPrivate *to)
{
    to->cure = g_strdup(from->cure);
}

static void refusal_private_clear(RefusalPrivate *extra)
{
    g_free(extra->cure);
}

GQuark refusal_quark(void);
G_DEFINE_EXTENDED_ERROR(Refusal, refusal)

G_GNUC_PRINTF(4, 0)
static int refuse_va(GError **error, int code, const char *cure, const char *format, va_list values)
{
    if (error) {
        g_propagate_error(error, g_error_new_valist(refusal_quark(), code, format, values));
        refusal_get_private(*error)->cure = g_strdup(cure);
    }
    return -code;
}

int refuse(GError **error, int code, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    int result = refuse_va(error, code, NULL, format, values);
    va_end(values);
    return result;
}

int refuse_with_cure(GError **error, int code, const char *cure, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    int result = refuse_va(error, code, cure, format, values);
    va_end(values);
    return result;
}

int refuse_errno(GError **error, const char *format, ...)
{
    int code = errno ? errno : EIO;
    va_list values;

    va_start(values, format);
    g_autofree char *subject = g_strdup_vprintf(format, values);
    va_end(values);
    return refuse(error, code, "%s: %s", subject, g_strerror(code));
}

const char *refusal_cure(const GError *error)
{
    return error->domain == refusal_quark() ? refusal_get_private(error)->cure : NULL;
}
