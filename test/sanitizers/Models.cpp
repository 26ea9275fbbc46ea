// The linker's --wrap gives these to the tests of test/embedding, in place of their models.

#include "test/sanitizers/Transplant.h"

#define TRANSPLANT(entry)                                                                          \
  extern "C" const tinyc_model *__real_##entry();                                                  \
  extern "C" const tinyc_model *__wrap_##entry() {                                                 \
    static const tinyc::test::Transplant transplant(__real_##entry());                             \
    return transplant.model();                                                                     \
  }

TRANSPLANT(classifier_model)
TRANSPLANT(accumulating_model)
TRANSPLANT(whitener_model)
