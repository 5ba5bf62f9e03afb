/* What keeps a user's expression from stalling the loop that evaluates it. */
#pragma once

#define EXPR_MAX_BYTES (512 * 1024)
#define EXPR_MAX_TOKENS 50000
#define EXPR_MAX_NESTING 500

/* An evaluation that passes either of these gives `error` as a whole. A step is one operand or
 * list item, or EVAL_BYTES_PER_STEP bytes of text. */
#define EVAL_MAX_DEPTH 1500
#define EVAL_MAX_STEPS 200000
#define EVAL_BYTES_PER_STEP 8
