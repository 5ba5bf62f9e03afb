/* What each kind of attribute takes, as text and as a value. */
#include "sched/edit/attributes.h"
#include <math.h>

#include "conf/arguments.h"
#include "conf/array.h"
#include "conf/datetime.h"
#include "conf/size.h"
#include "sched/core/signals.h"
#include "sched/core/value.h"
#include "sched/match/fit.h"

#define JOB_NAME_MAX 200

bool kind_is_evaluated(AttributeKind kind)
{
    return kind == KIND_MEMORY || kind == KIND_DISK || kind == KIND_COUNT;
}

static int parse_size(const Attribute *attribute, const char *text, Expr **expr, GError **error)
{
    int result = size_parse_expr(text, attribute->kind == KIND_DISK ? KIB : MIB, expr, error);

    if (result < 0)
        g_prefix_error(error, "%s: ", attribute->name);
    return result;
}

static int parse_seconds(const Attribute *attribute, const char *text, Expr **expr, GError **error)
{
    static const char units[] = "smhd";
    static const gint64 seconds[] = {1, 60, 3600, 86400};
    char *rest;
    double number = g_ascii_strtod(text, &rest);

    rest += strspn(rest, " ");
    const char *unit = rest[0] && !rest[1] ? strchr(units, g_ascii_tolower(*rest)) : NULL;
    if (!g_ascii_isdigit(*text) || !unit || number > G_MAXINT32)
        return value_parse_expr(attribute->name, text, expr, error);
    *expr = expr_new_int((gint64)ceil(number * (double)seconds[unit - units]));
    return 0;
}

static Expr *parse_bool(const char *text)
{
    static const char *const words[] = {"false", "true", "no", "yes", "0", "1"};

    for (guint i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(text, words[i]) == 0)
            return expr_new_bool(i % 2);
    return expr_new_string(text);
}

static Expr *parse_integer(const char *text)
{
    gint64 number;

    if (g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &number, NULL))
        return expr_new_int(number);
    return expr_new_string(text);
}

static Expr *parse_directory(const Job *job, const char *text)
{
    const char *base = ad_string(job->ad, ATTR_Iwd);
    g_autofree char *path = g_build_filename(*text == '/' || !base ? "" : base, text, NULL);

    return expr_new_string(path);
}

static Expr *parse_action(const char *text)
{
    OnExceeded action;

    return expr_new_string(on_exceeded_parse(text, &action) ? on_exceeded_name(action) : text);
}

static bool takes_empty_text(AttributeKind kind)
{
    return kind == KIND_STRING || kind == KIND_ARGUMENTS || kind == KIND_NAME || kind == KIND_AFTER;
}

int kind_parse(const Job *job, const Attribute *attribute, const char *text, Expr **expr,
               GError **error)
{
    *expr = NULL;
    if (!*text && !takes_empty_text(attribute->kind))
        return refuse_with_cure(error, EINVAL, "write a value, or undefined to unset it",
                                "%s: the value is empty", attribute->name);
    if (!*text || strcmp(text, "undefined") == 0)
        return 0;

    switch (attribute->kind) {
    case KIND_MEMORY:
    case KIND_FIXED_MEMORY:
    case KIND_DISK:
        return parse_size(attribute, text, expr, error);
    case KIND_SECONDS:
        return parse_seconds(attribute, text, expr, error);
    case KIND_COUNT:
    case KIND_EXPR:
        return value_parse_expr(attribute->name, text, expr, error);
    case KIND_INTEGER:
        *expr = parse_integer(text);
        break;
    case KIND_BOOL:
        *expr = parse_bool(text);
        break;
    case KIND_DIRECTORY:
        *expr = parse_directory(job, text);
        break;
    case KIND_ACTION:
        *expr = parse_action(text);
        break;
    default:
        *expr = expr_new_string(text);
    }
    return 0;
}

static int refuse_value(const Attribute *attribute, const Expr *expr, const char *problem,
                        const char *cure, GError **error)
{
    g_autoptr(GString) shown = g_string_new(NULL);

    value_print_plain(expr, shown);
    return refuse_with_cure(error, EINVAL, cure, "%s: \"%.200s\" %s", attribute->name, shown->str,
                            problem);
}

/* A name that will never have a value, such as a word written where a number was meant. */
static char *find_stranger(const Job *job, const Expr *expr)
{
    const Sched *sched = job_sched(job);
    const Ad *slot = slot_view(sched->machine, sched->machine->slots->pdata[0], VIEW_EMPTY);
    g_auto(References) references = {0};

    references_add_expr(&references, job->ad, expr);
    for (guint i = 0; i < references_count(&references); i++) {
        const char *name = references.names->pdata[i];
        if (!ad_get(job->ad, name) && !ad_get(slot, name) && !attribute_named(sched, name))
            return g_strdup(name);
    }
    return references_count(&references) > 0 ? NULL : g_strdup("undefined");
}

static int refuse_stranger(const Attribute *attribute, const Expr *expr, const char *stranger,
                           const char *cure, GError **error)
{
    const char *nearest = attribute_nearest(stranger, NULL);
    g_autofree char *suggestion = nearest ? g_strdup_printf("did you mean %s?", nearest) : NULL;
    g_autofree char *problem = g_strdup_printf("is no number: nothing is called %.100s", stranger);

    return refuse_value(attribute, expr, problem, nearest ? suggestion : cure, error);
}

static int check_amount(const Job *job, const Attribute *attribute, const Expr *expr,
                        GError **error)
{
    const char *cure = attribute->kind == KIND_COUNT     ? "write a whole number, such as 2"
                       : attribute->kind == KIND_SECONDS ? "write a time, such as 90, 10m or 2h"
                                                         : "write a size, such as 500M or 2G";
    /* In place, so that a request which refers to itself shows as the error that it is. */
    g_autoptr(Ad) trial = ad_new(job->ad);
    double amount;

    ad_set(trial, attribute->name, expr_ref((Expr *)expr));
    g_auto(Value) value = ad_eval(trial, attribute->name, NULL, sched_date_s(job_sched(job)));
    if (value.type == VALUE_UNDEFINED) {
        g_autofree char *stranger = find_stranger(job, expr);
        return stranger ? refuse_stranger(attribute, expr, stranger, cure, error) : 0;
    }
    if (value.type == VALUE_ERROR)
        return refuse_value(attribute, expr, "evaluates to error", cure, error);
    if (value.type == VALUE_BOOL || !value_as_real(&value, &amount) || !isfinite(amount))
        return refuse_value(attribute, expr, "is no number", cure, error);
    if (amount < 0)
        return refuse_value(attribute, expr, "is negative", cure, error);
    if (amount == 0 && attribute->flags & IS_NEVER_ZERO)
        return refuse_value(attribute, expr, "is no CPU at all", "ask for at least 1", error);
    return 0;
}

static bool is_job_name(const char *name)
{
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-");

    return !name[length] && length <= JOB_NAME_MAX && (g_ascii_isalpha(*name) || *name == '_') &&
           strcmp(name, "all") != 0 && strcmp(name, "where") != 0 &&
           !g_str_has_prefix(name, "events");
}

static int check_string(const Attribute *attribute, const Expr *expr, gint64 now_s, GError **error)
{
    const char *text = expr_string(expr);
    g_auto(GStrv) words = NULL;
    OnExceeded action;
    int signal;

    if (!text)
        return refuse_value(attribute, expr, "is no string", "put it in double quotes", error);
    if (strlen(text) > JOB_VALUE_MAX * 2)
        return refuse(error, EFBIG, "%s: the value is too long", attribute->name);
    if (attribute->kind == KIND_DIRECTORY && *text != '/')
        return refuse_value(attribute, expr, "is no absolute path", NULL, error);
    if (attribute->kind == KIND_SIGNAL && !signal_parse(text, &signal))
        return refuse_value(attribute, expr, "is no signal", "write one such as TERM", error);
    if (attribute->kind == KIND_ACTION && !on_exceeded_parse(text, &action))
        return refuse_value(attribute, expr, "is no action", "write hold, grow, suspend or remove",
                            error);
    if (attribute->kind == KIND_NAME && !is_job_name(text))
        return refuse_value(attribute, expr, "cannot be a job's name",
                            "use up to 200 letters, digits, _ . and -, a letter or _ first; all, "
                            "where and events... are taken",
                            error);
    if ((attribute->kind == KIND_ARGUMENTS && arguments_split(text, &words, error) < 0) ||
        (attribute->kind == KIND_TIME && datetime_parse(text, now_s, &now_s, error) < 0)) {
        g_prefix_error(error, "%s: ", attribute->name);
        return -EINVAL;
    }
    return 0;
}

static int check_array(const Job *job, const char *text, GError **error)
{
    g_auto(Array) array = {0};

    if (job->state != JOB_DRAFT)
        return refuse(error, EBUSY, "only a draft can be made an array");
    return array_parse(text, &array, error);
}

int kind_check(const Job *job, const Attribute *attribute, const Expr *expr, GError **error)
{
    g_auto(Value) literal = expr_is_literal(expr) ? expr_eval(expr, NULL, NULL, 0) : (Value){0};
    bool is_integer = literal.type == VALUE_INT;
    int result = value_check_functions(attribute->name, expr, error);

    if (result < 0 || attribute->kind == KIND_EXPR || attribute->kind == KIND_MEASURED)
        return result;
    if (kind_is_evaluated(attribute->kind) || attribute->kind == KIND_SECONDS)
        return check_amount(job, attribute, expr, error);
    if (attribute->kind == KIND_FIXED_MEMORY && (!is_integer || literal.integer < 0))
        return refuse_value(attribute, expr, "is no size", "write one such as 500M or 2G", error);
    if (attribute->kind == KIND_INTEGER &&
        (!is_integer || literal.integer != (gint32)literal.integer))
        return refuse_value(attribute, expr, "is no whole number of up to nine digits",
                            "write one such as 10", error);
    if (attribute->flags & IS_NEVER_NEGATIVE && literal.integer < 0)
        return refuse_value(attribute, expr, "is negative", "write 0 for no limit", error);
    if (attribute->kind == KIND_ARRAY && expr_string(expr))
        return check_array(job, expr_string(expr), error);
    if (attribute->kind == KIND_TIME && is_integer)
        return 0;
    if (attribute->kind == KIND_BOOL && literal.type != VALUE_BOOL)
        return refuse_value(attribute, expr, "is neither true nor false", "write one of those",
                            error);
    if (attribute->kind == KIND_FIXED_MEMORY || attribute->kind == KIND_INTEGER ||
        attribute->kind == KIND_BOOL || (attribute->kind == KIND_SIGNAL && is_integer))
        return 0;
    return check_string(attribute, expr, sched_date_s(job_sched(job)), error);
}
