/* A stand-in for libnvidia-ml.so.1. It plays the host of host.h, whatever CUDA_VISIBLE_DEVICES says.
 *   FAKE_NVML: a state's letter for each GPU (n is normal), where NVML should see other GPUs than CUDA does
 *   FAKE_NVML_ERROR: what nvmlInit returns; FAKE_NVML_CRASH: it crashes instead */
#include <stdint.h>

#include "host.h"

enum { INSTANCE = 100, NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6, LOST = 15 };
#define GPU ((int)(handle % INSTANCE) - 1)
static int count;

int nvmlInitWithFlags(unsigned flags) {
  if (getenv("FAKE_NVML_CRASH")) raise(SIGSEGV);
  start_slowly();
  count = read_gpus();
  const char *states = getenv("FAKE_NVML");
  for (count = states ? 0 : count; states && states[count]; count++) gpus[count].state = states[count];
  return atoi(setting("FAKE_NVML_ERROR", "0"));
}
int nvmlSystemGetDriverVersion(char *text, unsigned size) { snprintf(text, size, "570.86.15"); return 0; }
int nvmlDeviceGetCount_v2(unsigned *number) { *number = count; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t *handle) { *handle = index + 1; return is(index, "l") ? LOST : 0; }
int nvmlDeviceGetName(uintptr_t handle, char *text, unsigned size) { snprintf(text, size, "%s", setting("FAKE_NAME", "Stand-in")); return 0; }
int nvmlDeviceGetUUID(uintptr_t handle, char *text, unsigned size) { write_uuid(text, size, GPU, handle > INSTANCE); return 0; }
int nvmlDeviceGetComputeMode(uintptr_t handle, int *mode) { *mode = compute_mode(GPU); return 0; }
int nvmlDeviceGetPersistenceMode(uintptr_t handle, int *mode) { *mode = !getenv("FAKE_START_MS"); return 0; }
int nvmlDeviceGetMemoryInfo(uintptr_t handle, unsigned long long *bytes) {
  size_t free = handle > INSTANCE ? (size_t)atoi(setting("FAKE_MIG_FREE", "16384")) << 20 : free_bytes(GPU);
  bytes[0] = (size_t)TOTAL_MIB << 20, bytes[1] = free, bytes[2] = bytes[0] - bytes[1];
  return is(GPU, "i") ? NOT_SUPPORTED : is(GPU, "mM") && handle < INSTANCE ? NO_PERMISSION : 0;
}
int nvmlDeviceGetMigMode(uintptr_t handle, unsigned *now, unsigned *pending) { *now = *pending = is(GPU, "mM"); return 0; }
int nvmlDeviceGetMaxMigDeviceCount(uintptr_t handle, unsigned *number) { *number = 7; return 0; }
int nvmlDeviceGetMigDeviceHandleByIndex(uintptr_t handle, unsigned slot, uintptr_t *instance) {
  *instance = INSTANCE + handle;
  return is(GPU, "M") && slot == 0 ? 0 : NOT_FOUND;
}
