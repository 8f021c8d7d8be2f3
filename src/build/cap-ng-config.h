/* The config.h with which a release compiles libcap-ng. */
#define _GNU_SOURCE 1
#define HAVE_PTHREAD_H 1
#define HAVE_SYSCALL_H 1
#define HAVE_LINUX_SECUREBITS_H 1
#define HAVE_SYS_XATTR_H 1
#define HAVE_LINUX_MAGIC_H 1

#include <stdio.h>
#include <stdlib.h>

/* Its only use of sscanf, which costs 20 KB, is to split the mask on a line such as "CapBnd: 000001ffffffffff". */
static inline void read_capability_mask(const char* line, unsigned* high, unsigned* low) {
  const unsigned long long mask = strtoull(line + sizeof "CapBnd:" - 1, NULL, 16);
  *high = mask >> 32;
  *low = mask;
}
#define sscanf(line, format, high, low) read_capability_mask(line, high, low)
