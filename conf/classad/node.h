/* How expressions are laid out. Private to this folder.
 *
 * Parentheses are nodes, so an expression prints as it was grouped. A run of operators of one
 * precedence is one node, so only nesting makes a tree deep. */
#pragma once

#include "conf/classad/classad.h"

typedef struct Function Function;

typedef enum {
    NODE_UNDEFINED,
    NODE_ERROR,
    NODE_BOOL,
    NODE_INT,
    NODE_REAL,
    NODE_STRING,
    /* The rest are branches. */
    NODE_REFERENCE,   /* name */
    NODE_ABSOLUTE,    /* .name */
    NODE_SELECT,      /* 0.name */
    NODE_SUBSCRIPT,   /* 0[1] */
    NODE_PARENS,      /* (0) */
    NODE_UNARY,       /* op 0 */
    NODE_CHAIN,       /* 0 op 1 op 2 */
    NODE_CONDITIONAL, /* 0 ? 1 : 2 */
    NODE_FALLBACK,    /* 0 ? : 1 */
    NODE_CALL,        /* name(0, 1) */
    NODE_LIST,        /* {0, 1} */
    NODE_AD,
} NodeKind;

typedef enum {
    OP_NONE,
    OP_OR,
    OP_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_BIT_AND,
    OP_IS,
    OP_ISNT,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS,
    OP_AT_MOST,
    OP_GREATER,
    OP_AT_LEAST,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_UNSIGNED,
    OP_PLUS,
    OP_MINUS,
    OP_TIMES,
    OP_DIVIDE,
    OP_MODULO,
    OP_NOT,
    OP_BIT_NOT,
    OP_ELVIS,
    OP_COUNT,
} Operator;

typedef struct {
    const char *text;
    int precedence; /* 0 unless it joins operands from left to right */
} OperatorSyntax;

extern const OperatorSyntax operator_syntax[OP_COUNT];

/* What a name means when no attribute has it. */
typedef enum {
    BUILTIN_NONE,
    BUILTIN_MY,
    BUILTIN_TARGET,
    BUILTIN_SELF,
    BUILTIN_OTHER,
    BUILTIN_PARENT,
    BUILTIN_CURRENT_TIME,
} Builtin;

struct Expr {
    gint refs; /* 0 in the shared constants, which are never freed */
    guint8 kind;
    guint16 height;
};

typedef struct {
    Expr expr;
    union {
        gint64 integer; /* booleans too */
        double real;
    };
} Number;

typedef struct {
    Expr expr;
    char text[];
} String;

typedef struct {
    Expr *expr;
    Operator op; /* the one written before it */
} Operand;

typedef struct {
    Expr expr;
    const char *name;
    union {
        const Function *function; /* NULL if there is none of that name */
        Ad *ad;
        Builtin builtin;
    };
    guint count;
    Operand operands[];
} Branch;

static inline const Number *as_number(const Expr *expr)
{
    return (const Number *)expr;
}

static inline const Branch *as_branch(const Expr *expr)
{
    return (const Branch *)expr;
}

static inline Expr *operand(const Expr *expr, guint index)
{
    return as_branch(expr)->operands[index].expr;
}

Expr *expr_new_error(void);
/* These take over the operands, or the ad. `name` may be NULL. */
Expr *expr_new_branch(NodeKind kind, const char *name, const Operand *operands, guint count);
Expr *expr_new_ad(Ad *ad);

/* Which ad `MY` or `TARGET` names before a dot; SCOPE_ANY for any other expression. */
Scope expr_scope(const Expr *expr);

/* A copy of `ad` as a value inside `enclosing`, where the names that it lacks are looked up. */
Ad *ad_new_nested(const Ad *ad, const Ad *enclosing);
const Ad *ad_enclosing(const Ad *ad);
/* A copy without a parent, whose own attributes include the inherited ones. */
Ad *ad_flattened(const Ad *ad);
/* The own names in alphabetical order. They still belong to the ad. */
GPtrArray *ad_sorted_names(const Ad *ad);
