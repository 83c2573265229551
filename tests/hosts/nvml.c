/* A stand-in for libnvidia-ml.so.1.
 *   FAKE_NVML: a letter for each GPU: n (normal), l (lost), x (exclusive), p (prohibited),
 *              m (MIG with no instance), M (MIG with one)
 *   FAKE_NVML_ERROR: what nvmlInit returns; FAKE_NVML_CRASH: it crashes instead */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INSTANCE = 100, NOT_FOUND = 6, LOST = 15 };

static const char *gpus(void) { return getenv("FAKE_NVML") ? getenv("FAKE_NVML") : "n"; }
static char state(uintptr_t handle) { return gpus()[handle - 1]; }

int nvmlInitWithFlags(unsigned flags) {
  if (getenv("FAKE_NVML_CRASH")) raise(SIGSEGV);
  return getenv("FAKE_NVML_ERROR") ? atoi(getenv("FAKE_NVML_ERROR")) : 0;
}
int nvmlSystemGetDriverVersion(char *text, unsigned size) { snprintf(text, size, "570.86.15"); return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = strlen(gpus()); return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t *handle) { return state(*handle = index + 1) == 'l' ? LOST : 0; }
int nvmlDeviceGetName(uintptr_t handle, char *text, unsigned size) { snprintf(text, size, "Stand-in"); return 0; }
int nvmlDeviceGetUUID(uintptr_t handle, char *text, unsigned size) {
  snprintf(text, size, "%s-aa%02d-0000", handle > INSTANCE ? "MIG" : "GPU", (int)(handle % INSTANCE) - 1);
  return 0;
}
int nvmlDeviceGetComputeMode(uintptr_t handle, int *mode) { *mode = state(handle) == 'x' ? 3 : state(handle) == 'p' ? 2 : 0; return 0; }
int nvmlDeviceGetMigMode(uintptr_t handle, unsigned *now, unsigned *pending) { *now = *pending = !!strchr("mM", state(handle)); return 0; }
int nvmlDeviceGetMaxMigDeviceCount(uintptr_t handle, unsigned *count) { *count = 7; return 0; }
int nvmlDeviceGetMigDeviceHandleByIndex(uintptr_t handle, unsigned slot, uintptr_t *instance) {
  *instance = INSTANCE + handle;
  return state(handle) == 'M' && slot == 0 ? 0 : NOT_FOUND;
}
