/* resources_test LIBRARY...: loads, trains and unloads each build of classifier.json many times.
 * Nothing may be allocated once a session exists, and nothing left once the library is gone. */

#include <dirent.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <tinyc/runtime.h>

#define REQUIRE(condition)                                                                         \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                      \
      exit(1);                                                                                     \
    }                                                                                              \
  } while (0)

/* ---- The allocator of the whole process: the C library's, counted. ---- */

void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);
void __libc_free(void *);

static atomic_long allocations, blocks;

static void *counted(void *block) {
  ++allocations;
  blocks += block != NULL;
  return block;
}

void *malloc(size_t bytes) { return counted(__libc_malloc(bytes)); }
void *calloc(size_t count, size_t bytes) { return counted(__libc_calloc(count, bytes)); }
void *aligned_alloc(size_t unit, size_t bytes) { return counted(__libc_memalign(unit, bytes)); }

void *realloc(void *block, size_t bytes) {
  blocks -= block != NULL;
  return counted(__libc_realloc(block, bytes));
}

void free(void *block) {
  blocks -= block != NULL;
  __libc_free(block);
}

/* ---- What else a process can leak. ---- */

static long mapped_pages(void) {
  char text[64];
  FILE *file = fopen("/proc/self/statm", "r");
  REQUIRE(file && fgets(text, sizeof text, file));
  fclose(file);
  return strtol(text, NULL, 10);
}

static long open_files(void) {
  long count = 0;
  DIR *folder = opendir("/proc/self/fd");
  REQUIRE(folder);
  while (readdir(folder))
    ++count;
  closedir(folder);
  return count;
}

static void use(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  REQUIRE(library);
  const tinyc_model *model = ((tinyc_entry_function)dlsym(library, TINYC_ENTRY_SYMBOL))();
  const tinyc_options options = {.size = sizeof options, .threads = 3};
  tinyc_session *session = NULL;
  const long before_session = allocations;
  REQUIRE(tinyc_create(model, &options, &session, NULL, 0) == TINYC_OK);
  REQUIRE(allocations > before_session);

  enum { ROWS = 100 };
  float x[ROWS][5] = {{1}, {0, 1}}, scores[ROWS][3];
  int64_t labels[ROWS] = {1, 2};
  const void *inputs[] = {x, labels};
  const tinyc_data data = tinyc_rows(ROWS, inputs);
  const long pages = mapped_pages(), before_work = allocations;
  REQUIRE(tinyc_step(session, inputs, NULL) == TINYC_OK);
  REQUIRE(tinyc_bind_training(session, &data) == TINYC_OK);
  REQUIRE(tinyc_bind_evaluation(session, &data) == TINYC_OK);
  REQUIRE(tinyc_realize(session, NULL) == TINYC_OK);
  REQUIRE(tinyc_predict(session, &data, (void *[]){scores}) == TINYC_OK);
  labels[0] = 3;
  REQUIRE(tinyc_step(session, inputs, NULL) == TINYC_ERROR_DATA);
  REQUIRE(allocations == before_work);
  REQUIRE(mapped_pages() == pages);

  REQUIRE(tinyc_checkpoint(session, "resources_test.checkpoint", "note") == TINYC_OK);
  REQUIRE(tinyc_resume(session, "resources_test.checkpoint", NULL) == TINYC_OK);
  REQUIRE(remove("resources_test.checkpoint") == 0);
  REQUIRE(tinyc_load(session, path, NULL) == TINYC_ERROR_FILE);
  tinyc_destroy(session);
  REQUIRE(dlclose(library) == 0);
  REQUIRE(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

int main(int argc, char **argv) {
  REQUIRE(argc > 1);
  for (int i = 1; i < argc; ++i) {
    /* The C library keeps threads' stacks and the loader's tables for next time. */
    for (int round = 0; round < 3; ++round)
      use(argv[i]);
    const long pages = mapped_pages(), files = open_files(), held = blocks;
    for (int round = 0; round < 50; ++round)
      use(argv[i]);
    REQUIRE(blocks == held);
    REQUIRE(open_files() == files);
    /* The heap's top moves by less than this; a page lost in each round would show. */
    REQUIRE(mapped_pages() < pages + 50);
  }
  return 0;
}
