/* A stand-in for libcuda.so.1. It is no GPU: it plays the host of host.h under CUDA_VISIBLE_DEVICES, checks
 * the order and arguments of the calls, and computes the test kernel's result itself.
 *   FAKE_VERSION (12080)
 *   FAKE_FAIL="cuInit=100"   FAKE_HANG=cuInit   FAKE_CRASH=cuInit   FAKE_ONLY_GPU=1 (limits those three)
 *   FAKE_WRONG=1 (bad arithmetic)   FAKE_LOG=file (each call's name, and "contextN" for one on the host's GPU N) */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "host.h"

static int started, device = -1, has_context, module, function;
static int visible[MOST_GPUS], count, locks[MOST_GPUS];
static float memory[32];

static int named_by(const char *entry, int total) {
  char uuid[64], *end;
  int index = strtol(entry, &end, 10), hits = 0;
  if (end != entry) return index < total ? index : -1;
  for (int gpu = 0; gpu < total && strlen(entry) > 4; gpu++) {
    write_uuid(uuid, sizeof uuid, gpu, entry[0] == 'M' && is(gpu, "M"));
    if (!strncmp(uuid, entry, strlen(entry))) index = gpu, hits++;
  }
  return hits == 1 ? index : -1;
}

/* The list ends at its first bad entry, and a repeat voids it. */
static int apply_mask(void) {
  char *mask = getenv("CUDA_VISIBLE_DEVICES"), *rest = mask ? strdup(mask) : NULL;
  int total = read_gpus(), seen = 0;
  count = 0;
  for (int turn = 0; mask ? rest != NULL : turn < total; turn++) {
    int gpu = mask ? named_by(strsep(&rest, ","), total) : turn;
    if (gpu < 0) break;
    if (seen & 1 << gpu) return 101;
    seen |= 1 << gpu;
    if (!is(gpu, "lm")) visible[count++] = gpu;
  }
  return count ? 0 : 100;
}

static int enter(const char *versioned) {
  char name[64], failing[80];
  sscanf(versioned, "%63[^_]", name);
  if (getenv("FAKE_LOG")) {
    FILE *log = fopen(getenv("FAKE_LOG"), "a");
    fprintf(log, "%s\n", name);
    fclose(log);
  }
  if (getenv("FAKE_ONLY_GPU") && atoi(getenv("FAKE_ONLY_GPU")) != device) return 0;
  if (!strcmp(setting("FAKE_CRASH", ""), name)) raise(SIGSEGV);
  while (!strcmp(setting("FAKE_HANG", ""), name)) pause();
  int length = sprintf(failing, "%s=", name);
  return strncmp(setting("FAKE_FAIL", ""), failing, length) ? 0 : atoi(getenv("FAKE_FAIL") + length);
}
#define ENTER(ready, otherwise) do { int e = enter(__func__); if (e) return e; if (!(ready)) return otherwise; } while (0)
#define STARTED ENTER(started, 3)
#define IN_CONTEXT ENTER(has_context, 201)

int cuDriverGetVersion(int *version) { ENTER(1, 0); *version = atoi(setting("FAKE_VERSION", "12080")); return 0; }
int cuInit(unsigned flags) {
  ENTER(!flags, 1);
  if (started) return 0;
  start_slowly();
  /* As the real one, it reserves far more address space than it uses. */
  if (mmap(0, 8ul << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED) return 2;
  int error = apply_mask();
  started = !error;
  return error;
}
int cuDeviceGetCount(int *number) { STARTED; *number = count; return 0; }
int cuDeviceGet(int *handle, int index) { device = index; STARTED; *handle = index; return index < count ? 0 : 101; }
int cuDeviceGetName(char *name, int size, int d) { STARTED; snprintf(name, size, "%s", setting("FAKE_NAME", "Stand-in")); return 0; }
int cuDeviceGetUuid_v2(unsigned char *uuid, int d) {
  STARTED;
  memset(uuid, 0, 16);
  uuid[0] = 0xaa, uuid[1] = visible[d], uuid[15] = is(visible[d], "M");
  return 0;
}
int cuDeviceGetAttribute(int *value, int attribute, int d) {
  STARTED;
  Gpu gpu = gpus[visible[d]];
  *value = attribute == 75 ? gpu.major : attribute == 76 ? gpu.minor : attribute == 20 ? compute_mode(visible[d]) : 0;
  if (attribute == 18) *value = is(visible[d], "i");
  return 0;
}
int cuDevicePrimaryCtxRetain(void **context, int d) {
  char text[4096];
  int gpu = visible[d];
  STARTED;
  if (is(gpu, "tpf")) return is(gpu, "t") ? 46 : is(gpu, "p") ? 999 : 2; /* as cuda.h says */
  if (is(gpu, "x") && getenv("FAKE_LOCKS") && !locks[d]) {
    snprintf(text, sizeof text, "%s/%d", getenv("FAKE_LOCKS"), gpu);
    int file = open(text, O_CREAT | O_RDONLY | O_CLOEXEC, 0644);
    if (flock(file, LOCK_EX | LOCK_NB)) return close(file), 46;
    locks[d] = file;
  }
  sprintf(text, "context%d", gpu);
  enter(text);
  *context = &device;
  return 0;
}
int cuDevicePrimaryCtxRelease_v2(int d) {
  STARTED;
  if (locks[d]) close(locks[d]);
  return locks[d] = has_context = 0;
}
int cuMemGetInfo_v2(size_t *available, size_t *total) {
  IN_CONTEXT;
  *available = free_bytes(visible[device]) - ((size_t)CONTEXT_MIB << 20), *total = (size_t)TOTAL_MIB << 20;
  return 0;
}
int cuCtxSetCurrent(void *context) { STARTED; has_context = context == &device; return 0; }
int cuModuleLoadData(void **handle, const char *image) {
  IN_CONTEXT;
  int is_cubin = !memcmp(image, "\177ELF", 4);
  if (!is_cubin && !strstr(image, ".entry twice_plus_one")) return 200;
  enter(is_cubin ? "cubin" : "ptx");
  *handle = &module;
  return 0;
}
int cuModuleGetFunction(void **handle, void *from, const char *name) {
  IN_CONTEXT;
  *handle = &function;
  return from == &module && !strcmp(name, "twice_plus_one") ? 0 : 500;
}
int cuModuleUnload(void *handle) { IN_CONTEXT; return handle != &module; }
int cuMemAlloc_v2(float **address, size_t size) { IN_CONTEXT; *address = memory; return size > sizeof memory ? 2 : 0; }
int cuMemFree_v2(float *address) { IN_CONTEXT; return address != memory; }
int cuMemcpyHtoD_v2(float *to, const void *from, size_t size) { IN_CONTEXT; memcpy(to, from, size); return 0; }
int cuMemcpyDtoH_v2(void *to, const float *from, size_t size) { IN_CONTEXT; memcpy(to, from, size); return 0; }
int cuCtxSynchronize(void) { IN_CONTEXT; return 0; }
int cuLaunchKernel(void *f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, void *stream, float ***arguments, void **extra) {
  IN_CONTEXT;
  if (f != &function || gx * gy * gz * by * bz != 1 || bx > 32 || *arguments[0] != memory) return 1;
  for (unsigned i = 0; i < bx; i++) memory[i] = 2 * memory[i] + !getenv("FAKE_WRONG");
  return 0;
}

int cuGetProcAddress_v2(const char *name, void **address, int version, unsigned long long flags, int *status) {
#define SAME(n) {#n, n}
#define V2(n) {#n, n##_v2}
  static const struct { const char *name; void *address; } calls[] = {
    SAME(cuDriverGetVersion), SAME(cuInit), SAME(cuDeviceGetCount), SAME(cuDeviceGet), SAME(cuDeviceGetName),
    SAME(cuDeviceGetAttribute), SAME(cuDevicePrimaryCtxRetain), V2(cuDevicePrimaryCtxRelease), SAME(cuCtxSetCurrent),
    SAME(cuModuleLoadData), SAME(cuModuleGetFunction), SAME(cuModuleUnload), V2(cuMemAlloc), V2(cuMemFree),
    V2(cuMemcpyHtoD), V2(cuMemcpyDtoH), SAME(cuCtxSynchronize), SAME(cuLaunchKernel), V2(cuGetProcAddress),
    V2(cuDeviceGetUuid), V2(cuMemGetInfo)};
  *address = NULL;
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
    if (!strcmp(calls[i].name, name)) *address = calls[i].address;
  if (status) *status = !*address;
  return 0;
}
