/* The host that the stand-ins for libcuda and NVML play.
 *   FAKE_GPUS  a capability for each GPU, and a letter for any state but normal: "8.6,9.0x"
 *     x  exclusive mode; processes lock FAKE_LOCKS/N        t  exclusive mode, and taken
 *     p  prohibited mode                                    l  fallen off the bus
 *     c  crowded: 300 MiB are free, and a context opens     f  full: no context opens
 *     m  MIG with no instance                               M  MIG with one
 *     i  integrated: NVML has no memory figures
 *   FAKE_MIG_FREE  the MiB that are free in a MIG instance
 *   FAKE_NAME  every GPU's name
 *   FAKE_START_MS  what each GPU adds to a process's start; it also turns persistence mode off */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_GPUS = 16, TOTAL_MIB = 16384, CONTEXT_MIB = 256 };
typedef struct { int major, minor; char state; } Gpu;
static Gpu gpus[MOST_GPUS];

static const char *setting(const char *name, const char *otherwise) { return getenv(name) ? getenv(name) : otherwise; }

static int read_gpus(void) {
  int count = 0, length;
  for (const char *s = setting("FAKE_GPUS", "8.6"); s && count < MOST_GPUS; count++) {
    if (sscanf(s, "%d.%d%n", &gpus[count].major, &gpus[count].minor, &length) != 2) break;
    gpus[count].state = s[length] && s[length] != ',' ? s[length] : 'n';
    if ((s = strchr(s, ','))) s++;
  }
  return count;
}

static int is(int gpu, const char *states) { return !!strchr(states, gpus[gpu].state); }
static int compute_mode(int gpu) { return is(gpu, "xt") ? 3 : is(gpu, "p") ? 2 : 0; }
static size_t free_bytes(int gpu) { return (size_t)(is(gpu, "f") ? 3 : is(gpu, "c") ? 300 : TOTAL_MIB) << 20; }
static void start_slowly(void) { usleep(1000 * atoi(setting("FAKE_START_MS", "0")) * read_gpus()); }

static void write_uuid(char *text, size_t size, int gpu, int is_instance) {
  snprintf(text, size, "%s-aa%02x0000-0000-0000-0000-00000000000%d", is_instance ? "MIG" : "GPU", gpu, is_instance);
}
