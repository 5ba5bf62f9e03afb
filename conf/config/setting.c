/* Groups, and the kinds of value that keys have. */
#include "conf/config/setting.h"

#include <math.h>

#include "conf/refusal.h"
#include "conf/size.h"
#include "conf/text.h"

#define COUNT_MAX G_MAXINT32
#define SECONDS_MAX (100.0 * 365 * 86400)
/* What a default request must be able to work from. */
#define NEW_JOB "[RequestCpus = 1; NumJobStarts = 0; JobPrio = 0; Owner = \"a\"; Cmd = \"a\"]"

void setting_print_path(const config_setting_t *setting, GString *out)
{
    if (config_setting_is_root(setting))
        return;
    setting_print_path(config_setting_parent(setting), out);
    if (config_setting_name(setting))
        g_string_append_printf(out, "%s%s", out->len ? "." : "", config_setting_name(setting));
    else
        g_string_append_printf(out, "[%d]", config_setting_index(setting));
}

int setting_each_member(Reading *reading, SettingReader *read, void *field, GError **error)
{
    const config_setting_t *group = reading->at;

    if (!config_setting_is_group(group))
        return refuse(error, EINVAL, "must be a group, as in { name = value; }");
    for (guint i = 0; (reading->at = config_setting_get_elem(group, i)); i++) {
        int result = read(reading, &(Key){.attribute = reading->at->name}, field, error);
        if (result < 0)
            return result;
    }
    reading->at = group;
    return 0;
}

static int refuse_unknown_key(const char *name, const Key *keys, GError **error)
{
    g_autoptr(GString) cure = g_string_new("the keys here are ");
    Nearest nearest = {.typed = name};

    for (const Key *key = keys; key->name; key++) {
        nearest_offer(&nearest, key->name);
        g_string_append_printf(cure, "%s%s", key == keys ? "" : ", ", key->name);
    }
    if (nearest.best)
        return refuse_with_cure(error, EINVAL, cure->str, "unknown key; did you mean %s?",
                                nearest.best);
    return refuse_with_cure(error, EINVAL, cure->str, "unknown key");
}

static const config_setting_t *find_member(const config_setting_t *group, const char *name)
{
    const config_setting_t *member;

    for (guint i = 0; (member = config_setting_get_elem(group, i)); i++)
        if (text_same_name(member->name, name))
            break;
    return member;
}

static int check_member(Reading *reading, const Key *member, void *keys, GError **error)
{
    const Key *key = keys;

    while (key->name && !text_same_name(key->name, member->attribute))
        key++;
    if (!key->name)
        return refuse_unknown_key(member->attribute, keys, error);
    if (find_member(reading->at->parent, key->name) != reading->at)
        return refuse(error, EINVAL, "is set twice");
    return 0;
}

int setting_read_group(Reading *reading, const Key *key, void *field, GError **error)
{
    const config_setting_t *group = reading->at;
    int result = setting_each_member(reading, check_member, (void *)key->members, error);

    for (const Key *member = key->members; result == 0 && member->name; member++)
        if ((reading->at = find_member(group, member->name)))
            result = member->read(reading, member, (char *)field + member->offset, error);
    if (result == 0)
        reading->at = group;
    return result;
}

int setting_text(const config_setting_t *setting, char **text, GError **error)
{
    g_autoptr(Expr) real = NULL;

    switch (config_setting_type(setting)) {
    case CONFIG_TYPE_STRING:
        *text = text_trimmed(config_setting_get_string(setting));
        return 0;
    case CONFIG_TYPE_BOOL:
        *text = g_strdup(config_setting_get_bool(setting) ? "true" : "false");
        return 0;
    case CONFIG_TYPE_INT64:
        *text = g_strdup_printf("%lld", config_setting_get_int64(setting));
        return 0;
    case CONFIG_TYPE_FLOAT:
        real = expr_new_real(config_setting_get_float(setting));
        *text = expr_text(real);
        return 0;
    default:
        refuse(error, EINVAL, "must be one value, not a list or a group");
        return -EINVAL;
    }
}

int setting_read_choice(Reading *reading, const Key *key, void *field, GError **error)
{
    g_autofree char *text = NULL;
    int index = setting_text(reading->at, &text, error) ?: text_choice(text, key->choices, error);

    *(int *)field = MAX(index, 0);
    return MIN(index, 0);
}

int setting_read_bool(Reading *reading, const Key *key G_GNUC_UNUSED, void *field, GError **error)
{
    int index;
    int result = setting_read_choice(
        reading, &(Key){.choices = (const char *[]){"false", "true", NULL}}, &index, error);

    *(bool *)field = index == 1;
    return result;
}

int setting_read_count(Reading *reading, const Key *key, void *field, GError **error)
{
    gint64 most = key->most ? key->most : COUNT_MAX;
    g_autofree char *text = NULL;

    if (setting_text(reading->at, &text, error) < 0)
        return -EINVAL;
    if (!g_ascii_string_to_signed(text, 10, key->least, most, field, NULL))
        return refuse(error, EINVAL,
                      "\"%.80s\" is not a whole number from %" G_GINT64_FORMAT
                      " to %" G_GINT64_FORMAT,
                      text, key->least, most);
    return 0;
}

static int check_least(const Key *key, gint64 value, GError **error)
{
    if (value < key->least)
        return refuse_with_cure(error, EINVAL, "leave the key out for the default",
                                "must be above 0");
    return 0;
}

static int read_size(Reading *reading, const Key *key, gint64 unit, gint64 *size, GError **error)
{
    g_autofree char *text = NULL;

    if (setting_text(reading->at, &text, error) < 0 || size_parse(text, unit, size, error) < 0)
        return -EINVAL;
    return check_least(key, *size, error);
}

int setting_read_mib(Reading *reading, const Key *key, void *field, GError **error)
{
    return read_size(reading, key, MIB, field, error);
}

int setting_read_kib(Reading *reading, const Key *key, void *field, GError **error)
{
    return read_size(reading, key, KIB, field, error);
}

/* 0 if it is no unit. */
static double seconds_of_unit(const char *unit)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}};

    for (guint i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strncasecmp(unit, units[i].name, strlen(unit)) == 0)
            return units[i].seconds;
    return 0;
}

int setting_read_seconds(Reading *reading, const Key *key, void *field, GError **error)
{
    g_autofree char *text = NULL;
    char *end = NULL;

    if (setting_text(reading->at, &text, error) < 0)
        return -EINVAL;
    double number = g_ascii_strtod(text, &end);
    g_autofree char *unit = text_trimmed(end);
    double seconds = number * seconds_of_unit(unit);
    if (!g_ascii_isdigit(*text) || seconds_of_unit(unit) == 0 || seconds > SECONDS_MAX)
        return refuse_with_cure(error, EINVAL, "write seconds, or \"10m\", \"2h\" or \"7d\"",
                                "\"%.80s\" is not a time from 0 to 100 years", text);
    *(gint64 *)field = llround(seconds);
    return check_least(key, *(gint64 *)field, error);
}

static int refuse_error_value(GError **error)
{
    return refuse_with_cure(error, EINVAL, "try the expression with `jobfs eval`",
                            "evaluates to error");
}

/* Takes over `expr`. Only a constant can be judged here: floor(Cpus) is an error with no slot. */
static int store_expr(Expr *expr, bool numeric, Expr **field, GError **error)
{
    g_auto(Value) value = expr_eval(expr, NULL, NULL, 0);
    double number;

    g_clear_pointer(field, expr_unref);
    *field = expr;
    if (expr_unknown_function(expr))
        return refuse(error, EINVAL, "there is no function %s()", expr_unknown_function(expr));
    if (expr_has_references(expr))
        return 0;
    if (value.type == VALUE_ERROR)
        return refuse_error_value(error);
    if (numeric && value.type != VALUE_UNDEFINED && !value_as_real(&value, &number))
        return refuse(error, EINVAL, "evaluates to neither a number nor true or false");
    return 0;
}

int setting_read_policy(Reading *reading, const Key *key G_GNUC_UNUSED, void *field, GError **error)
{
    g_autofree char *text = NULL;
    Expr *expr = NULL;

    if (setting_text(reading->at, &text, error) < 0 || expr_parse(text, &expr, error) < 0)
        return -EINVAL;
    return store_expr(expr, true, field, error);
}

/* A sentence such as "it is stuck" would parse as an expression, so quotes are what mark one. */
int setting_read_reason(Reading *reading, const Key *key G_GNUC_UNUSED, void *field, GError **error)
{
    g_autofree char *text = NULL;
    Expr *expr = NULL;

    if (setting_text(reading->at, &text, error) < 0)
        return -EINVAL;
    if (!strchr(text, '"'))
        expr = expr_new_string(text);
    else if (expr_parse(text, &expr, error) < 0)
        return -EINVAL;
    return store_expr(expr, false, field, error);
}

int setting_read_request(Reading *reading, const Key *key G_GNUC_UNUSED, void *field,
                         GError **error)
{
    g_autofree char *text = NULL;
    Expr *expr = NULL;
    double mib = 0;

    if (setting_text(reading->at, &text, error) < 0 ||
        size_parse_expr(text, MIB, &expr, error) < 0 || store_expr(expr, true, field, error) < 0)
        return -EINVAL;

    g_autoptr(Ad) new_job = NULL;
    ad_parse(NEW_JOB, &new_job, NULL);
    g_auto(Value) value = expr_eval(expr, new_job, NULL, 0);
    if (value.type == VALUE_ERROR)
        return refuse_error_value(error);

    bool depends_on_job = value.type == VALUE_UNDEFINED && !expr_is_literal(expr);
    if (!depends_on_job && (value.type == VALUE_BOOL || !value_as_real(&value, &mib) || mib <= 0))
        return refuse(error, EINVAL, "must give a size above 0");
    return 0;
}

int setting_read_words(Reading *reading, const Key *key G_GNUC_UNUSED, void *field, GError **error)
{
    const config_setting_t *list = reading->at;
    bool several = config_setting_is_array(list) || config_setting_is_list(list);
    guint count = several ? (guint)config_setting_length(list) : 1;
    char ***words = field;

    g_strfreev(*words);
    *words = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++) {
        g_autofree char *word = NULL;
        if (setting_text(several ? config_setting_get_elem(list, i) : list, &word, error) < 0)
            return -EINVAL;
        if (!*word || strpbrk(word, ", \t\r\n"))
            return refuse_with_cure(error, EINVAL, "write a list, as in [\"a\", \"b\"]",
                                    "\"%.80s\" is not one word", word);
        if (g_strv_contains((const char **)*words, word))
            return refuse(error, EINVAL, "names \"%.80s\" twice", word);
        (*words)[i] = g_steal_pointer(&word);
    }
    return 0;
}
