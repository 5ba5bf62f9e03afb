#include "conf/refusal.h"

#include <stdatomic.h>

/* Before GLib 2.68 a GError has no room for more. So the latest cures are kept here, and an error
 * has its cure's number for a domain, which survives copying and prefixing. */
#define CURES_KEPT 1024
#define NO_CURE 0x80000000U /* the numbers follow it, far above every quark */

typedef struct {
    GQuark number;
    char text[];
} Cure;

static _Atomic(Cure *) cures[CURES_KEPT];

static GQuark keep_cure(const char *text)
{
    static atomic_uint count;
    Cure *cure = g_malloc(sizeof *cure + strlen(text) + 1);
    GQuark number = NO_CURE + 1 + count++ % (NO_CURE - 1);

    cure->number = number;
    memcpy(cure->text, text, strlen(text) + 1);
    g_free(atomic_exchange(&cures[number % CURES_KEPT], cure));
    return number;
}

G_GNUC_PRINTF(4, 0)
static int refuse_va(GError **error, int code, const char *cure, const char *format, va_list values)
{
    if (error)
        g_propagate_error(
            error, g_error_new_valist(cure ? keep_cure(cure) : NO_CURE, code, format, values));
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
    const Cure *cure = error->domain > NO_CURE ? cures[error->domain % CURES_KEPT] : NULL;

    return cure && cure->number == error->domain ? cure->text : NULL;
}
