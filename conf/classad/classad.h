/* The ClassAd language: expressions, ads and their evaluation.
 *
 * Expressions are immutable and counted. Ads are counted, mutable, and may inherit from a parent.
 * Names ignore case. Separate threads may work on separate ads, and may share expressions. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Expr Expr;
typedef struct Ad Ad;
typedef struct ValueList ValueList;

typedef enum {
    VALUE_UNDEFINED,
    VALUE_ERROR,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_REAL,
    VALUE_STRING,
    VALUE_LIST,
    VALUE_AD,
    VALUE_ABSTIME,
    VALUE_RELTIME,
} ValueType;

/* Owns what it points to. All zeroes is `undefined`. */
typedef struct {
    ValueType type;
    gint32 zone; /* of an absolute time, in seconds east of UTC */
    union {
        bool boolean;
        gint64 integer; /* an absolute time too, in seconds since 1970 */
        double real;    /* a relative time too, in seconds */
        char *string;
        ValueList *list;
        Ad *ad;
    };
} Value;

void value_clear(Value *value);
/* A boolean or a number as a condition. Anything else, `undefined` too, is not true. */
bool value_is_true(const Value *value);
/* False unless the value is an integer, a real or a boolean. */
bool value_as_real(const Value *value, double *number);
guint value_list_length(const Value *list);
const Value *value_list_item(const Value *list, guint index);
/* As a literal that parses back. */
void value_print(const Value *value, GString *out);

/* EINVAL names the place and the cause; EFBIG names the limit. */
int expr_parse(const char *text, Expr **expr, GError **error);
Expr *expr_new_undefined(void);
Expr *expr_new_int(gint64 integer);
Expr *expr_new_real(double real);
Expr *expr_new_bool(bool boolean);
Expr *expr_new_string(const char *string);
Expr *expr_ref(Expr *expr);
void expr_unref(Expr *expr);
/* One line that parses back to an equal expression, whatever bytes its strings hold. */
void expr_print(const Expr *expr, GString *out);
char *expr_text(const Expr *expr);
/* Either may be NULL. */
bool expr_equal(const Expr *a, const Expr *b);
/* About the memory that it would take if it shared nothing; 0 for NULL. */
gsize expr_bytes(const Expr *expr);
/* A number (with its sign), string, boolean, `undefined` or `error`. */
bool expr_is_literal(const Expr *expr);
/* The string of a string literal, else NULL. It lasts as long as the expression. */
const char *expr_string(const Expr *expr);

/* The operands of the top-level chain of &&, through parentheses. The array owns them. */
GPtrArray *expr_clauses(Expr *expr);

typedef enum {
    SCOPE_ANY,
    SCOPE_MY,
    SCOPE_TARGET,
} Scope;

typedef void (*ReferenceVisitor)(Scope scope, const char *name, void *data);
/* Visits each attribute that the expression itself names, repeats included. */
void expr_each_reference(const Expr *expr, ReferenceVisitor visit, void *data);
bool expr_has_references(const Expr *expr);
/* Whether it calls time(), random() or the like, or names CurrentTime. */
bool expr_is_volatile(const Expr *expr);
/* Whether it can reach attributes that it does not name, as eval() and MY[x] can. */
bool expr_is_opaque(const Expr *expr);
/* The first function that it calls and that does not exist, else NULL. */
const char *expr_unknown_function(const Expr *expr);

/* `now` is what time() and CurrentTime give, in seconds. Either ad may be NULL. */
Value expr_eval(const Expr *expr, const Ad *my, const Ad *target, gint64 now);
/* Adds the work that it took to `*steps`, for a caller that bounds many evaluations together. */
Value expr_eval_counted(const Expr *expr, const Ad *my, const Ad *target, gint64 now, gsize *steps);
/* False for a NULL expression. */
bool expr_holds(const Expr *expr, const Ad *my, const Ad *target, gint64 now);

/* `parent` may be NULL. */
Ad *ad_new(Ad *parent);
/* The same own attributes, and the same parent. */
Ad *ad_copy(const Ad *ad);
/* An array that holds a reference to each. */
GPtrArray *ads_new(void);
Ad *ad_ref(Ad *ad);
void ad_unref(Ad *ad);
Ad *ad_parent(const Ad *ad);
void ad_set_parent(Ad *ad, Ad *parent);

/* NULL if neither the ad nor an ancestor has it. */
Expr *ad_get(const Ad *ad, const char *name);
Expr *ad_get_own(const Ad *ad, const char *name);
/* Takes over the reference to `expr`. */
void ad_set(Ad *ad, const char *name, Expr *expr);
void ad_set_int(Ad *ad, const char *name, gint64 integer);
void ad_set_real(Ad *ad, const char *name, double real);
void ad_set_bool(Ad *ad, const char *name, bool boolean);
void ad_set_string(Ad *ad, const char *name, const char *string);
/* Removes the ad's own attribute, so that an ancestor's shows again. */
bool ad_remove(Ad *ad, const char *name);

/* These read literals only, and give `fallback` (or NULL) for anything else. ad_real() takes
 * integers too. */
gint64 ad_int(const Ad *ad, const char *name, gint64 fallback);
double ad_real(const Ad *ad, const char *name, double fallback);
bool ad_bool(const Ad *ad, const char *name, bool fallback);
const char *ad_string(const Ad *ad, const char *name);
const char *ad_string_or_empty(const Ad *ad, const char *name);
/* NULL if the attribute is missing or is plain `undefined`. */
Expr *ad_defined(const Ad *ad, const char *name);

/* Evaluates `name` of `my`; `undefined` if it has none. */
Value ad_eval(const Ad *my, const char *name, const Ad *target, gint64 now);

typedef void (*AttributeVisitor)(const char *name, Expr *expr, void *data);
/* The visitor must not change the ad. Names last as long as their attributes. */
void ad_each_own(const Ad *ad, AttributeVisitor visit, void *data);
/* Inherited ones too, each name once. */
void ad_each(const Ad *ad, AttributeVisitor visit, void *data);
/* The visitor that sets each in `ad`. */
void ad_copy_attribute(const char *name, Expr *expr, void *ad);
guint ad_own_count(const Ad *ad);
const char *ad_name_at(const Ad *ad, guint index);
Expr *ad_expr_at(const Ad *ad, guint index);
/* As expr_bytes(), of its own attributes. */
gsize ad_bytes(const Ad *ad);
/* Gives up spare room, and takes each value that `similar` has too from there. That may be NULL. */
void ad_compact(Ad *ad, const Ad *similar);

/* `[a = 1; 'any name' = "x"]`: the own attributes, on one line. */
void ad_print(const Ad *ad, GString *out);
/* Reads whatever ad_print() wrote, however long: only the limit on nesting applies. */
int ad_parse(const char *text, Ad **ad, GError **error);

/* `Name = expression` lines sorted by name, inherited ones too, as `condor_q -long` prints. */
void ad_print_long(const Ad *ad, GString *out);
/* One object, as `condor_q -json` prints it: expressions are "\/Expr(...)\/" strings. */
void ad_print_json(const Ad *ad, GString *out);
/* `"name": value`, on one line. */
void ad_print_json_member(const char *name, const Expr *expr, GString *out);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Value, value_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Expr, expr_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ad, ad_unref)
