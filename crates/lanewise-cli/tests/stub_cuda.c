// A driver of CUDA 12.2 and an NVRTC that run nothing. It has no function that came later.
// The variables DRIVER, NVRTC and MAJOR give their versions and the device's compute capability.

#include <stdlib.h>
#include <string.h>

#define GIVES(name, type, value) int name(type *result) { *result = (value); return 0; }
#define MAKES(name) GIVES(name, size_t, 256)
#define SUCCEEDS(name) int name(void) { return 0; }

static int setting(const char *name) { return atoi(getenv(name)); }

static size_t next_address(void) {
    static size_t address = 0;
    return address += 1 << 24;
}

GIVES(cuDriverGetVersion, int, setting("DRIVER"))
GIVES(cuDeviceGetCount, int, 1)
GIVES(cuDeviceGet, int, 0)
GIVES(cuEventElapsedTime, float, 1.5f)
GIVES(nvrtcGetNumSupportedArchs, int, 1)
GIVES(nvrtcGetSupportedArchs, int, 80)
GIVES(nvrtcVersion, int, setting("NVRTC"))
MAKES(cuDevicePrimaryCtxRetain)
MAKES(cuCtxGetCurrent)
MAKES(cuEventCreate)
MAKES(cuStreamCreate)
GIVES(cuMemAlloc_v2, size_t, next_address())
MAKES(cuModuleLoadData)
MAKES(cuModuleGetFunction)
MAKES(nvrtcCreateProgram)
SUCCEEDS(cuInit)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuEventDestroy_v2)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuMemFree_v2)
SUCCEEDS(cuMemcpyDtoHAsync_v2)
SUCCEEDS(cuMemcpyHtoDAsync_v2)
SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuStreamGetCaptureInfo_v2)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)
SUCCEEDS(nvrtcCompileProgram)
SUCCEEDS(nvrtcDestroyProgram)
SUCCEEDS(nvrtcGetCUBIN)
SUCCEEDS(nvrtcGetErrorString)
SUCCEEDS(nvrtcGetProgramLog)
SUCCEEDS(nvrtcGetProgramLogSize)

int nvrtcGetCUBINSize(const void *program, size_t *size) {
    *size = 1;
    return program == NULL;
}

int cuDeviceGetName(char *name) {
    strcpy(name, "Stub");
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute) {
    enum { MAJOR = 75, SHARED_BYTES = 97 };
    *value = attribute == MAJOR ? setting("MAJOR") : attribute == SHARED_BYTES ? 64 << 10 : 0;
    return 0;
}
