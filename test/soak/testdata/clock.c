// Preloaded into a Go program, this shifts the wall clock that it and its children see, by the
// seconds in the file that ANDON_SOAK_CLOCK names. The monotonic clock runs on, as in a real jump.
//
// Go does not ask the C library for the time, so libfaketime has no effect on it. It looks up
// clock_gettime in the vDSO that the auxiliary vector points to, and so gets a copy of that, whose
// symbols lead back to the kernel's code, but for the one that leads here.
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static volatile int64_t *shift;
static int (*true_time)(clockid_t, struct timespec *);

static int shifted_time(clockid_t clock, struct timespec *now) {
  int result = true_time(clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += *shift;
  return result;
}

static char *redirect(char *vdso) {
  ElfW(Ehdr) *header = (void *)vdso;
  size_t size = header->e_shoff + header->e_shnum * header->e_shentsize;
  char *copy = memcpy(malloc(size), vdso, size);
  ElfW(Shdr) *sections = (void *)(copy + header->e_shoff);
  for (ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != SHT_DYNSYM) continue;
    char *names = copy + sections[table->sh_link].sh_offset, *start = copy + table->sh_offset;
    for (ElfW(Sym) *symbol = (void *)start; (char *)symbol < start + table->sh_size; symbol++) {
      char *code = vdso + symbol->st_value, *name = names + symbol->st_name;
      if (!strcmp(name, "__vdso_clock_gettime") || !strcmp(name, "__kernel_clock_gettime")) {
        true_time = (void *)code;
        code = (char *)shifted_time;
      }
      symbol->st_value = code - copy;
    }
  }
  return copy;
}

__attribute__((constructor)) static void install(int argc, char **argv) {
  int file = open(getenv("ANDON_SOAK_CLOCK"), O_RDONLY);
  shift = mmap(NULL, sizeof *shift, PROT_READ, MAP_SHARED, file, 0);
  if (shift == MAP_FAILED) abort();
  close(file);

  char **variable = argv + argc + 1;
  while (*variable) variable++;
  for (ElfW(auxv_t) *entry = (void *)(variable + 1); entry->a_type != AT_NULL; entry++) {
    if (entry->a_type == AT_SYSINFO_EHDR) entry->a_un.a_val = (uintptr_t)redirect((char *)entry->a_un.a_val);
  }
}
