#ifndef TINYC_DIALECTS_TINY_TD
#define TINYC_DIALECTS_TINY_TD

include "dialects/tiny/TinyBase.td"
include "dialects/tiny/TinyLoopOps.td"
include "dialects/tiny/TinyProgramOps.td"
include "dialects/tiny/TinyTensorOps.td"

#endif
